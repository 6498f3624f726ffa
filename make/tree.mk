.PHONY: bench-tree

# Linux only. Needs 1 GB in the temporary folder.
bench-tree:
	go test -run '^$$' -bench Memory -benchtime 1x -timeout 30m ./internal/cli/tree


# Generates a year of history, which takes minutes.
bench-history:
	go test -run '^$$' -bench Year -benchtime 20x -timeout 30m ./internal/cli/tree

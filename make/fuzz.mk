FUZZTIME ?= 3m
# By default, shrinking each new input may take a minute of that time.
FUZZFLAGS = -fuzztime $(FUZZTIME) -fuzzminimizetime 1s

.PHONY: fuzz
fuzz:
	go test ./internal/agenttree -run '^$$' -fuzz FuzzRecords $(FUZZFLAGS)
	go test ./internal/codex/rollout -run '^$$' -fuzz FuzzRead $(FUZZFLAGS)
	go test ./internal/lineage -run '^$$' -fuzz FuzzParseFacts $(FUZZFLAGS)
	go test ./extension/requestlimitextension -run '^$$' -fuzz FuzzSkip $(FUZZFLAGS)
	go test ./processor/spawnlinkprocessor -run '^$$' -fuzz FuzzStoredFormat $(FUZZFLAGS)
	go test ./connector/agenttraceconnector -run '^$$' -fuzz FuzzStoredFormat $(FUZZFLAGS)

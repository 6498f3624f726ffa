.PHONY: bench bench-collector bench-pipelines bench-answer bench-open-work bench-trouble bench-follow bench-large bench-transcripts bench-search bench-guard bench-go

# For example: make bench-pipelines BENCH_FLAGS='-rows spawn_link -rounds 1 -profile'
BENCH_FLAGS ?=
BENCH := go test -C test/bench -run '^$$' -benchtime 1x -timeout 0

# One after the other, also under -j, so that they do not disturb each other.
bench:
	$(MAKE) bench-pipelines
	$(MAKE) bench-answer
	$(MAKE) bench-open-work
	$(MAKE) bench-trouble
	$(MAKE) bench-follow
	$(MAKE) bench-large
	$(MAKE) bench-transcripts
	$(MAKE) bench-search
	$(MAKE) bench-guard
	$(MAKE) bench-go

bench-collector:
	$(TOOL) builder --config test/bench/builder-config.yaml

# Needs Linux, for /proc.
bench-pipelines: bench-collector
	$(BENCH) -bench Pipelines $(BENCH_FLAGS)

bench-search:
	$(BENCH) -bench Search $(BENCH_FLAGS)

bench-answer:
	$(BENCH) -bench Answer $(BENCH_FLAGS)

# Needs Linux, for /proc.
bench-open-work:
	$(BENCH) -bench OpenWork $(BENCH_FLAGS)

# Needs Linux and strace.
bench-trouble:
	$(BENCH) -bench Trouble $(BENCH_FLAGS)

# Needs Linux, for /proc.
bench-follow:
	$(BENCH) -bench Follow $(BENCH_FLAGS)

# Needs Linux, for /proc.
bench-large:
	$(BENCH) -bench 'LongSession|ManySessions' $(BENCH_FLAGS)

# Needs Linux, for /proc.
bench-transcripts:
	$(BENCH) -bench Transcripts $(BENCH_FLAGS)

# Needs Linux, for /proc.
bench-guard:
	$(BENCH) -bench Guard $(BENCH_FLAGS)

bench-go:
	go test -p 1 -run '^$$' -bench . -benchmem ./processor/... ./internal/agentspan ./extension/requestlimitextension

package tree

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

func TestWatchRefusesWhatItCannotHonour(t *testing.T) {
	t.Setenv(local.HomeVariable, t.TempDir())
	for arg, want := range map[string]string{
		"otlp.jsonl":       "not a FILE",
		"--json":           "does not go with --json",
		"--evidence=hunch": "hunch",
	} {
		r := run(Command(), "--watch", arg)
		assert.Equal(t, 2, r.code, arg)
		assert.Contains(t, r.stderr, want)
	}
}

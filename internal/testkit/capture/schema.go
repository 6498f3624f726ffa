package capture

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// RecordTypes returns the kinds of record that Codex's own schema allows in a transcript, each like "event_msg token_count".
func RecordTypes(tb testing.TB) []string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(checkout.Root(), "testdata", "record-types.txt"))
	require.NoError(tb, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

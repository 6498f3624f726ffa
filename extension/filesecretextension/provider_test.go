package filesecretextension

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/spawnlink/otelcol-codex/extension/filesecretextension/internal/metadata"
)

func TestTheSecretFollowsItsFileAndOutlivesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "htpasswd")
		created, err := create(t.Context(), extensiontest.NewNopSettings(metadata.Type), &Config{Path: path, ReloadInterval: time.Second})
		require.NoError(t, err)
		p := created.(*provider)
		require.ErrorContains(t, p.Start(t.Context(), componenttest.NewNopHost()), path)

		require.NoError(t, os.WriteFile(path, []byte("first"), 0o600))
		require.NoError(t, p.Start(t.Context(), componenttest.NewNopHost()))
		var changes []string
		p.OnChange(func(secret string) { changes = append(changes, secret) })
		require.NoError(t, os.WriteFile(path, []byte("second"), 0o600))
		time.Sleep(2500 * time.Millisecond)
		require.NoError(t, os.Remove(path))
		time.Sleep(2 * time.Second)

		secret, err := p.GetSecret(t.Context())
		require.NoError(t, err)
		require.NoError(t, p.Shutdown(t.Context()))
		assert.Equal(t, "second", secret)
		assert.Equal(t, []string{"second"}, changes)
	})
}

func TestAFileFromWindowsReadsAsItsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "htpasswd")
	for encoding, content := range map[string]string{
		"UTF-8":             "a:b\r\n",
		"UTF-8 with a mark": "\xef\xbb\xbfa:b\r\n",
		"UTF-16LE":          "\xff\xfea\x00:\x00b\x00\r\x00\n\x00",
		"UTF-16BE":          "\xfe\xff\x00a\x00:\x00b\x00\r\x00\n",
	} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		text, err := readText(path)
		require.NoError(t, err)
		assert.Equal(t, "a:b\r\n", text, encoding)
	}
}

func TestAFileOverTheLimitIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "htpasswd")
	require.NoError(t, os.WriteFile(path, make([]byte, maxFileMiB<<20+1), 0o600))
	_, err := readText(path)
	require.ErrorContains(t, err, "larger than 16 MiB")
}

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
		require.NoError(t, os.WriteFile(path, []byte(byteOrderMark+"second"), 0o600))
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

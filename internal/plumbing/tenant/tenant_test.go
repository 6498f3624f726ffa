package tenant

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
)

func request(t *testing.T, user string, team ...string) context.Context {
	t.Helper()
	return client.NewContext(t.Context(), client.Info{
		Auth:     authData{"username": {user}, "raw": {"secret"}},
		Metadata: client.NewMetadata(map[string][]string{"team": team, "auth.username": {"forged"}}),
	})
}

func TestATenantComesBackFromItsOwnContext(t *testing.T) {
	keys := Keys{"Team", "auth.username"}
	seen := map[string]bool{}
	for _, ctx := range []context.Context{request(t, "x", "a"), request(t, "y", "a"), request(t, "x", "a", "b"), request(t, "x", "a,b"), request(t, "x"), t.Context()} {
		who, err := keys.Of(ctx)
		require.NoError(t, err)
		assert.NotRegexp(t, "secret|forged", who)
		again, err := keys.Of(Context(t.Context(), who))
		require.NoError(t, err)
		assert.Equal(t, who, again)
		seen[string(who)] = true
	}
	assert.Len(t, seen, 6)
}

func TestAValueThatCannotNameATenantIsAnError(t *testing.T) {
	for _, team := range []string{"\xff", strings.Repeat("x", maxBytes)} {
		_, err := Keys{"team"}.Of(request(t, "x", team))
		assert.ErrorContains(t, err, "metadata_keys")
	}
}

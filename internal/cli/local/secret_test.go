package local

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsSetReadAndRemoved(t *testing.T) {
	home := newHome(t)
	read := func() string {
		secret, err := home.Secret()
		require.NoError(t, err)
		return secret
	}
	assert.Empty(t, read())
	assert.Zero(t, home.SecretWritten())

	require.NoError(t, home.SetSecret("first"))
	assert.Equal(t, "first", read())
	assert.NotZero(t, home.SecretWritten())
	assertMode(t, 0o600, home.secret())

	require.NoError(t, home.SetSecret("saved by an editor\r\n"))
	assert.Equal(t, "saved by an editor", read())

	require.NoError(t, home.RemoveSecret())
	assert.Empty(t, read())
}

func TestASecretThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	home := newHome(t)
	require.NoError(t, os.MkdirAll(home.secret(), 0o700))
	_, err := home.Secret()
	assert.Error(t, err)
}

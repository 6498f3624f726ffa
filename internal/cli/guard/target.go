package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// target is the server to guard.
type target struct {
	address      appserver.Address
	isBackground bool
	tokenFile    string
	// codexHome is empty unless the server's home has another path here than the server knows.
	codexHome string
}

func (t target) String() string {
	if t.isBackground {
		return "the TUI's background server"
	}
	return t.address.String()
}

// connect returns a client, and the folder with its server's transcripts.
func (t target) connect(ctx context.Context) (client *appserver.Client, home string, err error) {
	// The token is read each time, as a server that restarts may have a new one.
	token, err := t.token()
	if err != nil {
		return nil, "", err
	}
	client, err = appserver.Connect(ctx, t.address, token)
	if errors.Is(err, appserver.ErrUnauthorized) {
		return nil, "", fmt.Errorf("%w: give it with --token-file", err)
	}
	if err != nil {
		return nil, "", err
	}
	home = cmp.Or(t.codexHome, client.Home)
	if err := codexhome.Check(home); err != nil {
		client.Close()
		return nil, "", fmt.Errorf("its transcripts are in %s, which cannot be read here (%w). "+
			"Name that folder with --codex-home", home, err)
	}
	return client, home, nil
}

func (t target) token() (string, error) {
	if t.tokenFile == "" {
		return "", nil
	}
	text, err := os.ReadFile(t.tokenFile)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	token := strings.TrimSpace(string(text))
	if token == "" {
		return "", fmt.Errorf("--token-file: %s is empty", t.tokenFile)
	}
	return token, nil
}

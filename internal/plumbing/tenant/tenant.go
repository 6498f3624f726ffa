// Package tenant derives a tenant from a request's metadata, and gives that
// metadata back to data that is exported after the request has ended.
package tenant

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/client"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const (
	// authPrefix selects an attribute of the authenticated client, which,
	// unlike a header, the client cannot choose.
	authPrefix = "auth."
	// maxBytes bounds a tenant, since every distinct one is remembered.
	maxBytes = 4096
)

// Keys is the metadata_keys setting.
type Keys []string

// Validate rejects keys that are empty or, case aside, repeated.
func (k Keys) Validate() error {
	seen := map[string]bool{}
	for _, key := range k {
		if lower := strings.ToLower(key); key != "" && !seen[lower] {
			seen[lower] = true
			continue
		}
		return fmt.Errorf("metadata_keys: the key %q is empty or repeated", key)
	}
	return nil
}

// Of returns the tenant of a request: its values under the keys, as JSON.
func (k Keys) Of(ctx context.Context) (lineage.Tenant, error) {
	if len(k) == 0 {
		return "", nil
	}
	info := client.FromContext(ctx)
	values := make(map[string][]string, len(k))
	for _, key := range k {
		name, isAuth := strings.CutPrefix(key, authPrefix)
		switch {
		case !isAuth:
			values[strings.ToLower(key)] = info.Metadata.Get(key)
		case info.Auth != nil:
			values[key] = authValues(info.Auth, name)
		}
	}
	for key, list := range values {
		// JSON would turn different invalid bytes into the same text.
		if !utf8.ValidString(strings.Join(list, " ")) {
			return "", fmt.Errorf("the request's value for metadata_keys entry %q is not UTF-8", key)
		}
	}
	text, err := json.Marshal(values)
	if len(text) > maxBytes {
		return "", fmt.Errorf("the request's values for metadata_keys take %d bytes; the limit is %d", len(text), maxBytes)
	}
	return lineage.Tenant(text), err
}

func authValues(auth client.AuthData, name string) []string {
	switch value := auth.GetAttribute(name).(type) {
	case nil:
		return nil
	case []string:
		return value
	default:
		return []string{fmt.Sprint(value)}
	}
}

// Context returns a context that carries a tenant's metadata.
func Context(ctx context.Context, t lineage.Tenant) context.Context {
	var values map[string][]string
	if json.Unmarshal([]byte(t), &values) != nil {
		return ctx // there are no metadata_keys
	}
	var info client.Info
	metadata := map[string][]string{}
	auth := authData{}
	for key, list := range values {
		name, isAuth := strings.CutPrefix(key, authPrefix)
		switch {
		case len(list) == 0:
		case isAuth:
			auth[name] = list
			info.Auth = auth
		default:
			metadata[key] = list
		}
	}
	info.Metadata = client.NewMetadata(metadata)
	return client.NewContext(ctx, info)
}

type authData map[string][]string

func (a authData) GetAttributeNames() []string { return slices.Sorted(maps.Keys(a)) }

func (a authData) GetAttribute(name string) any {
	switch values := a[name]; len(values) {
	case 0:
		return nil
	case 1:
		return values[0]
	default:
		return values
	}
}

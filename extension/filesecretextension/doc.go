//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package filesecretextension is a secret provider for an authenticator, such as htpasswd_auth,
// that follows a file, so that credentials change with no restart.
package filesecretextension

//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package htpasswdauthextension is a Basic authenticator for clients that never retry.
//
// Unlike contrib's basicauth, it accepts several passwords for one name, so that one can be replaced with no gap.
// The first of a name's lines has its current password, and the later ones its old passwords.
// It also logs and counts each refusal, as Codex does not show its user one.
package htpasswdauthextension

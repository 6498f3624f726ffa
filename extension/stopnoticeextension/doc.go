//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package stopnoticeextension gives a proxy time to learn from the health check that the collector is about to stop.
//
// A Go server that stops closes its idle connections, and drops each request whose headers it has yet to read.
// The proxy cannot tell that from a crash after the request was stored, and so must not send it again.
// With notice, it can hold its requests until the port is closed. They then fail to connect, which is safe to retry.
package stopnoticeextension

package ui

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

// guard serves the paths below /secret/, and only by a name of the loopback.
//
// The secret keeps out the machine's other users. It is in the path because a
// cookie would go to every port of the host. The check of Host keeps out a web
// site whose name has been pointed at 127.0.0.1; any port passes, as an SSH tunnel changes it.
func guard(secret string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "frame-ancestors 'none'") // the rest is in the page
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")

		given, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case host != "127.0.0.1" && host != "localhost":
			http.Error(w, "This server answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1:
			http.Error(w, "Open the whole address that `otelcol-codex ui` printed. It is new at each start.", http.StatusForbidden)
		case !hasSlash:
			http.Redirect(w, r, "/"+secret+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

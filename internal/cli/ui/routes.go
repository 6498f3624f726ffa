package ui

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// routes serves the page and what page.WriteLive says that it asks for.
func routes(from reader) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = page.WriteLive(w) // fails only if the browser has gone
	})
	mux.HandleFunc("GET /changes", func(w http.ResponseWriter, r *http.Request) {
		after, err := strconv.ParseInt(r.FormValue("after"), 10, 64)
		if err != nil {
			http.Error(w, "after must be a revision: "+err.Error(), http.StatusBadRequest)
			return
		}
		changes, err := from.changes(r.Context(), history.Revision(after))
		answer(w, changes, err)
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, r *http.Request) {
		keys, err := from.keys(r.Context())
		answer(w, keys, err)
	})
	mux.HandleFunc("GET /session", func(w http.ResponseWriter, r *http.Request) {
		session, err := from.session(r.Context(), r.FormValue("key"))
		answer(w, session, err)
	})
	mux.HandleFunc("GET /find", func(w http.ResponseWriter, r *http.Request) {
		found, err := from.store.Find(r.Context(), r.FormValue("word"))
		answer(w, page.Found(found), err)
	})
	mux.HandleFunc("GET /activity", func(w http.ResponseWriter, r *http.Request) {
		did, err := from.activity(r.Context(), r.FormValue("key"), r.FormValue("agent"), r.FormValue("step"), r.FormValue("all") != "")
		answer(w, did, err)
	})
	return mux
}

func answer[T any](w http.ResponseWriter, value T, err error) {
	if err != nil {
		http.Error(w, "The history cannot be read: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the browser has gone
}

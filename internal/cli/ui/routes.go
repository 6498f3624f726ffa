package ui

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
)

// routes serves the page and what page.WriteLive says that it asks for.
func routes(from *reader) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = page.WriteLive(w) // fails only if the browser has gone
	})
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, r *http.Request) {
		state, err := from.state(r.Context(), r.FormValue("session"))
		answer(w, state, err)
	})
	mux.HandleFunc("GET /list", answerQuestion(from.list))
	mux.HandleFunc("GET /parts", answerQuestion(from.parts))
	mux.HandleFunc("GET /search", func(w http.ResponseWriter, r *http.Request) {
		answer(w, true, from.searches.run(r.Context(), r.FormValue("text")))
	})
	mux.HandleFunc("GET /session", func(w http.ResponseWriter, r *http.Request) {
		session, err := from.session(r.Context(), r.FormValue("key"))
		answer(w, session, err)
	})
	mux.HandleFunc("GET /conversation", func(w http.ResponseWriter, r *http.Request) {
		conversation, err := from.conversation(r.Context(), r.FormValue("key"), r.FormValue("agent"))
		answer(w, conversation, err)
	})
	mux.HandleFunc("GET /content", func(w http.ResponseWriter, r *http.Request) {
		content, err := from.content(r.Context(), r.FormValue("key"), r.FormValue("agent"), r.FormValue("item"))
		answer(w, content, err)
	})
	return mux
}

func answerQuestion[T any](read func(context.Context, page.Question) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var question page.Question
		if err := json.Unmarshal([]byte(r.FormValue("question")), &question); err != nil {
			http.Error(w, "question must be a JSON object: "+err.Error(), http.StatusBadRequest)
			return
		}
		value, err := read(r.Context(), question)
		answer(w, value, err)
	}
}

func answer[T any](w http.ResponseWriter, value T, err error) {
	if _, isBad := errors.AsType[badQuestionError](err); isBad {
		http.Error(w, "This cannot be shown, as "+err.Error()+".", http.StatusBadRequest)
		return
	}
	if err != nil {
		http.Error(w, "The history cannot be read: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the browser has gone
}

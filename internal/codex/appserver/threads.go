package appserver

import (
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file follows the threads' statuses, which a server tells all of its clients.

// Thread is the state of one that the server has loaded.
type Thread struct {
	// IsActive means that it is in a turn, if only waiting for a person.
	IsActive bool
	// Since is when IsActive last changed, or when the Client first heard of the thread.
	Since time.Time
	// FirstActive is when the Client first heard that it was in a turn. It is zero until then.
	FirstActive time.Time
}

// threadList has the loaded threads. The zero value is ready.
type threadList struct {
	mu   sync.Mutex
	byID map[lineage.AgentID]Thread
}

type status struct{ Type string }

const (
	statusActive    = "active"
	statusNotLoaded = "notLoaded"
)

// Threads returns the loaded threads as they are now.
func (c *Client) Threads() map[lineage.AgentID]Thread {
	c.threads.mu.Lock()
	defer c.threads.mu.Unlock()
	return maps.Clone(c.threads.byID)
}

func (c *Client) notify(method string, text json.RawMessage) {
	var params struct {
		threadParams
		Status status
	}
	switch method {
	case "thread/status/changed":
		if json.Unmarshal(text, &params) == nil {
			c.threads.change(params.ThreadID, params.Status)
		}
	case "thread/closed":
		if json.Unmarshal(text, &params) == nil {
			c.threads.change(params.ThreadID, status{statusNotLoaded})
		}
	case "turn/started", "turn/completed":
		// Only a subscriber hears of these. The server makes every client one for each subagent,
		// which would keep that thread loaded for ever, and send us all that it says.
		if json.Unmarshal(text, &params) == nil {
			go c.unsubscribe(params.threadParams)
		}
	}
}

func (c *Client) unsubscribe(thread threadParams) {
	_, _ = ask[nothing](c.connection, "thread/unsubscribe", thread) // The thread's next turn brings another try.
}

// readLoadedThreads learns of the turns that began before the connection did.
func (c *Client) readLoadedThreads() error {
	loaded, err := ask[struct{ Data []lineage.AgentID }](c.connection, "thread/loaded/list", nothing{})
	if err != nil {
		return err
	}
	for _, id := range loaded.Data {
		read, err := ask[struct{ Thread struct{ Status status } }](c.connection, "thread/read", threadParams{id})
		if _, isRefused := errors.AsType[*Refusal](err); isRefused {
			continue // It has been closed since, or has had no turn yet.
		}
		if err != nil {
			return err
		}
		c.threads.add(id, read.Thread.Status)
	}
	return nil
}

// add leaves alone a thread of which a notification has told, since that may be newer than an answer.
func (l *threadList) add(id lineage.AgentID, to status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, isKnown := l.byID[id]; !isKnown {
		l.set(id, to)
	}
}

func (l *threadList) change(id lineage.AgentID, to status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(id, to)
}

func (l *threadList) set(id lineage.AgentID, to status) {
	if l.byID == nil {
		l.byID = map[lineage.AgentID]Thread{}
	}
	isActive := to.Type == statusActive
	switch thread, isKnown := l.byID[id]; {
	case to.Type == statusNotLoaded:
		delete(l.byID, id)
	case !isKnown || thread.IsActive != isActive:
		thread.IsActive = isActive
		thread.Since = time.Now()
		if isActive && thread.FirstActive.IsZero() {
			thread.FirstActive = thread.Since
		}
		l.byID[id] = thread
	}
}

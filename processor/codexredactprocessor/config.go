package codexredactprocessor

import (
	"fmt"

	"github.com/spawnlink/otelcol-codex/internal/codex"
)

// Class is a kind of data that is removed unless it is asked for.
type Class string

// The classes.
const (
	// ClassContent is prompts, answers, and tools' arguments and output.
	ClassContent Class = "content"
	// ClassUser is the login's e-mail address.
	ClassUser Class = "user"
	// ClassProject is the last element of the working directory, as codex.project.
	ClassProject Class = "project"
)

var classes = map[Class]codex.Class{ClassContent: codex.Content, ClassUser: codex.User, ClassProject: codex.Project}

// validateConfig names the first entry of a list that is wrong.
func validateConfig(c *Config) error {
	for _, class := range c.Keep {
		if _, known := classes[class]; !known {
			return fmt.Errorf("keep may list %q, %q and %q, not %q", ClassContent, ClassUser, ClassProject, class)
		}
	}
	if err := codex.TraceStateKeys(c.KeepTraceState).Validate(); err != nil {
		return fmt.Errorf("keep_tracestate: %w", err)
	}
	return nil
}

func (c *Config) redactor() codex.Redactor {
	redactor := codex.Redactor{DropUnused: c.DropUnused, TraceStateKeys: c.KeepTraceState}
	for _, class := range c.Keep {
		redactor.Keep |= classes[class]
	}
	return redactor
}

package codex

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// The tiers of January are those that Codex 0.177.4 sent to a scripted model.
func TestOnlyATierInTheCatalogIsSent(t *testing.T) {
	july := time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC)
	january := time.Date(2027, time.January, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		model, setting string
		at             time.Time
		tier           string
		isCertain      bool
	}{
		{"gpt-6-sol", "", january, "", true},
		{"gpt-5.6-sol", "priority", july, "priority", true},
		{"openai/gpt-5.5", "priority", january, "priority", true},
		{"gpt-5.5-2026-04-23", "priority", january, "priority", true},
		{"gpt-5.4", "priority", july, "priority", true},
		{"gpt-5.4", "priority", january, "", false},
		{"gpt-5.4-mini", "priority", july, "", false},
		{"gpt-daybreak-blue-latest", "priority", january, "", false},
		{"us.openai.gpt-5.5", "priority", january, "", false},
		{"gpt-6.2-sol", "ultrafast", january, "", false},
		{"gpt-5.4", "flex", january, "flex", true},
		{"gpt-5.6-sol", "flex", july, "flex", false},
	} {
		tier, isCertain := SentTier(c.model, c.setting, c.at)
		assert.Equal(t, c.tier, tier, c)
		assert.Equal(t, c.isCertain, isCertain, c)
	}
}

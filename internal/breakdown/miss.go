package breakdown

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// Miss is the tokens of a call that the last call had sent too, and that were not paid at the cached rate.
// Its dollars are the call's CacheMisses.
type Miss struct {
	Tokens int64
	// After is what came before the call. It need not be the cause.
	After Occasion
	// Pause is the time since the last call began.
	Pause time.Duration
}

// largeMiss is far above the few tokens that most calls miss, since the cache holds whole blocks.
const largeMiss = 5000

// IsLarge reports a miss that is worth a mention.
func (m Miss) IsLarge() bool { return m.Tokens >= largeMiss }

// Occasion is what came before a miss. The values are public interface.
type Occasion string

// The occasions. Where several came together, the first of these counts.
const (
	AfterCompaction  Occasion = "compaction"
	AfterNewModel    Occasion = "new_model"
	AfterPause       Occasion = "pause"
	AfterNewSettings Occasion = "new_settings"
	AfterNewTurn     Occasion = "new_turn"
	AfterNothing     Occasion = "unknown"
)

var occasionWords = map[Occasion]string{
	AfterCompaction:  "after a compaction",
	AfterNewModel:    "after a change of model",
	AfterPause:       "after a pause of 5 minutes or more",
	AfterNewSettings: "after a change of effort or tier",
	AfterNewTurn:     "at the start of a turn",
	AfterNothing:     "with no cause on record",
}

// Words completes "a cache miss ...".
func (o Occasion) Words() string { return occasionWords[o] }

// longPause is the shortest time for which the service is reported to keep a context.
const longPause = 5 * time.Minute

func missBetween(last, call *agenttree.Step, tokens int64, compacted bool) Miss {
	miss := Miss{Tokens: tokens, Pause: call.Start.Sub(last.Start)}
	// A transcript may not say in which tier a call ran.
	isTierKnown := !call.Estimated && !last.Estimated
	switch {
	case compacted:
		miss.After = AfterCompaction
	case call.Name != last.Name:
		miss.After = AfterNewModel
	case miss.Pause >= longPause:
		miss.After = AfterPause
	case call.Effort != last.Effort, isTierKnown && call.Tier != last.Tier:
		miss.After = AfterNewSettings
	case call.Turn() != last.Turn():
		miss.After = AfterNewTurn
	default:
		miss.After = AfterNothing
	}
	return miss
}

package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func TestServerPlans(t *testing.T) {
	const (
		general = `{"limitId":"codex","limitName":null,"primary":{"usedPercent":95,"windowDurationMins":300,"resetsAt":2000},"secondary":null}`
		spark   = `{"limitId":"codex_bengalfox","limitName":"Spark","primary":{"usedPercent":0,"windowDurationMins":10080,"resetsAt":3000}}`
		second  = event.Time(time.Second)
	)
	at := time.Unix(1000, 0)
	want := Plans{
		{At: 1000 * second, Windows: [2]Window{{UsedPercent: 95, Minutes: 300, Resets: 2000 * second}}},
		{Limit: "Spark", At: 1000 * second, Windows: [2]Window{{Minutes: 10080, Resets: 3000 * second}}},
	}
	result := `{"rateLimits":` + general + `,"rateLimitsByLimitId":{"codex_bengalfox":` + spark + `,"codex":` + general + `}}`
	assert.Equal(t, want, ServerPlans([]byte(result), at))
	assert.Equal(t, want[1:], ServerPlans([]byte(`{"rateLimits":`+spark+`}`), at))
	assert.Empty(t, ServerPlans([]byte(`{"rateLimits":{"limitId":"codex","primary":null,"secondary":null}}`), at))
	assert.Empty(t, ServerPlans([]byte(`not JSON`), at))
}

package scripted

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"time"
)

// usagePath is where Codex asks about the plan, under its chatgpt_base_url.
const usagePath = "/api/codex/usage"

// ModelLimit is a limit that one model has to itself.
type ModelLimit struct {
	Model       string
	UsedPercent float64
}

// Login returns an auth.json with which Codex takes itself for logged in to ChatGPT. No service knows its tokens.
func Login() string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := `{"https://api.openai.com/auth":{"chatgpt_plan_type":"pro","chatgpt_account_id":"scripted"}}`
	identity := encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + ".unsigned"
	return fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,
		"tokens":{"id_token":%q,"access_token":"scripted","refresh_token":"scripted","account_id":"scripted"}}`,
		time.Now().UTC().Format(time.RFC3339), identity)
}

// UsePlan uses some of the plan's five hours, as work elsewhere would.
func (m *Model) UsePlan(percent float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.planUsed += percent
}

func (m *Model) usedPlan() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.planUsed
}

func newWindow(percent float64, minutes int64) planWindow {
	return planWindow{percent, minutes, time.Now().Unix() + minutes*60}
}

// planWindows takes how much of five hours is used, which is a tenth of the week's allowance.
func planWindows(percent float64) map[string]planWindow {
	return map[string]planWindow{"primary": newWindow(percent, 300), "secondary": newWindow(percent/10, 10080)}
}

// planReading is how a WebSocket tells of the plan.
func planReading(percent float64) event {
	return event{Type: "codex.rate_limits", RateLimits: planWindows(percent)}
}

// addPlanHeaders is how an answer over HTTP does.
func (m *Model) addPlanHeaders(header http.Header) {
	add := func(prefix string, percent float64) {
		for name, window := range planWindows(percent) {
			header.Set(prefix+name+"-used-percent", fmt.Sprint(window.UsedPercent))
			header.Set(prefix+name+"-window-minutes", fmt.Sprint(window.Minutes))
			header.Set(prefix+name+"-reset-at", fmt.Sprint(window.Resets))
		}
	}
	if used := m.usedPlan(); used > 0 {
		add("x-codex-", used)
	}
	if m.SecondLimit != nil {
		add("x-codex-second-", m.SecondLimit.UsedPercent)
		header.Set("x-codex-second-limit-name", m.SecondLimit.Model)
	}
}

func (m *Model) serveUsage(w http.ResponseWriter) {
	limit := func(percent float64) string {
		window := newWindow(percent, 300)
		return fmt.Sprintf(`{"allowed":true,"limit_reached":false,
			"primary_window":{"used_percent":%.0f,"limit_window_seconds":%[2]d,"reset_after_seconds":%[2]d,"reset_at":%d}}`,
			window.UsedPercent, window.Minutes*60, window.Resets)
	}
	var second string
	if m.SecondLimit != nil {
		second = fmt.Sprintf(`{"limit_name":%q,"metered_feature":"codex_second","rate_limit":%s}`,
			m.SecondLimit.Model, limit(m.SecondLimit.UsedPercent))
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"plan_type":"pro","rate_limit":%s,"additional_rate_limits":[%s]}`, limit(m.usedPlan()), second)
}

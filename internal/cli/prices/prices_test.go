package prices

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

const publicList = `{"gpt-7": {"input_cost_per_token": 1e-5, "output_cost_per_token": 5e-5}}`

func run(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	command := Command()
	command.SetArgs(append([]string{}, args...))
	command.SetOut(&out)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

func update(t *testing.T, answer http.HandlerFunc) error {
	t.Helper()
	server := httptest.NewServer(answer)
	defer server.Close()
	_, err := run(t, "--update", "--from", server.URL+"/list?key=CANARY")
	return err
}

func sending(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func TestUpdateAddsPricesAndABadDownloadChangesNothing(t *testing.T) {
	home := local.Home(t.TempDir())
	t.Setenv(local.HomeVariable, string(home))
	_, err := run(t, "gpt-7")
	require.ErrorContains(t, err, "no price for gpt-7")

	require.NoError(t, os.WriteFile(home.DownloadedPrices(), []byte("damaged"), 0o600))
	require.NoError(t, update(t, sending("\ufeff"+publicList)))
	listed, err := run(t)
	require.NoError(t, err)
	assert.Regexp(t, `(?m)^gpt-7 +standard +127\.0\.0\.1:\d+ +\d{4}-\d\d-\d\d +10 +10 +10 +50$`, listed)
	assert.Regexp(t, `(?m)^gpt-6\.3-astra +priority +272,000 +pi-catalog \S+ +2026-12-30 +32 +1\.6 +40 +120$`, listed)
	assert.NotContains(t, listed, "CANARY")

	for cause, answer := range map[string]http.HandlerFunc{
		"404":               http.NotFound,
		"not a JSON object": sending("<html>Log in to this network</html>"),
		"end of JSON":       sending(publicList[:40]),
		"has no model":      sending(`{"message": "rate limit"}`),
		"too large":         sending(strings.Repeat(" ", maxDownloadBytes) + publicList),
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "1000")
			sending(publicList)(w, r)
		},
	} {
		require.ErrorContains(t, update(t, answer), cause)
		after, err := run(t)
		require.NoError(t, err)
		assert.Equal(t, listed, after, cause)
	}
}

func TestPricesSayFromWhenTheyHold(t *testing.T) {
	t.Setenv(local.HomeVariable, t.TempDir())
	const before = `(?m)^gpt-5\.6-sol +priority +genai-prices .* 10 +1 +12\.5 +60$`
	const after = `(?m)^gpt-5\.6-sol +priority +2026-08-21 .* 8 +0\.8 +10 +40$`
	today, err := run(t)
	require.NoError(t, err)
	assert.Regexp(t, after, today)
	assert.NotRegexp(t, before, today)

	always, err := run(t, "gpt-5.6-sol")
	require.NoError(t, err)
	assert.Regexp(t, before, always)
	assert.Regexp(t, after, always)
}

func TestUpdateKeepsWhatAReleasedFileKnew(t *testing.T) {
	home := local.Home(t.TempDir())
	t.Setenv(local.HomeVariable, string(home))
	const released = `{"format":1,"source":"LiteLLM","date":"2020-01-01","models":[{"names":["gpt-7"],"periods":[{"input":20,"output":90}]},
		{"names":["a/open"],"periods":[{"input":1,"output":1}]},{"names":["b/open"],"periods":[{"input":2,"output":2}]}]}`
	require.NoError(t, os.WriteFile(home.DownloadedPrices(), []byte(released), 0o600))
	require.NoError(t, update(t, sending(publicList)))

	listed, err := run(t, "gpt-7", "open")
	assert.Regexp(t, `(?m)^gpt-7 +standard +LiteLLM +2020-01-01 +20 +20 +20 +90\n`+
		`gpt-7 +standard +\d{4}-\d\d-\d\d +127\S+ +\S+ +10 +10 +10 +50$`, listed)
	require.ErrorContains(t, err, "no price for open")
	require.ErrorContains(t, err, "a/open, b/open")
}

package stopnoticeextension

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRequestsAreStillTakenDuringTheNoticeAndTheirAnswersGiveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &middleware{config: &Config{Notice: time.Second}}
		wrap, err := m.GetHTTPHandler(t.Context())
		require.NoError(t, err)
		handler, err := wrap(t.Context(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
		require.NoError(t, err)
		notice := func() string {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/logs", http.NoBody))
			assert.Equal(t, http.StatusAccepted, answer.Code)
			return answer.Header().Get(header)
		}
		assert.Empty(t, notice())

		told := time.Now()
		stopped := make(chan error)
		go func() { stopped <- m.NotReady() }()
		synctest.Wait()
		assert.Equal(t, "true", notice())
		require.NoError(t, <-stopped)
		assert.Equal(t, time.Second, time.Since(told))
	})
}

func TestANoticeOutOfRangeIsNamed(t *testing.T) {
	require.NoError(t, createDefaultConfig().(*Config).Validate())
	for _, notice := range []time.Duration{0, time.Minute} {
		assert.ErrorContains(t, (&Config{Notice: notice}).Validate(), "notice must be")
	}
}

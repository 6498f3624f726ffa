package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressShowsOnlyOnATerminalAndOnlyWhenSlow(t *testing.T) {
	for isTerminal, want := range map[bool]string{
		true:  eraseLine + "Reading: 2 MB of 4 MB (50%)" + eraseLine + "Warning: careful\n",
		false: "Warning: careful\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			c := NewConsole(&out)
			c.isTerminal = isTerminal
			for _, done := range []int64{1e6, 2e6} {
				c.Progress("Reading", done, 4e6)
				time.Sleep(2 * progressDelay)
			}
			c.Warn("careful")
			c.Clear()
			assert.Equal(t, want, out.String())
		})
	}
}

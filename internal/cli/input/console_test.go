package input

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgressShowsOnlyOnATerminalAndOnlyWhenSlow(t *testing.T) {
	for isTerminal, want := range map[bool]string{
		true:  eraseLine + "Reading: 2 MB of 4 MB (50%)" + eraseLine + "Warning: careful\n",
		false: "Warning: careful\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			c := newConsole(&out, []source{{size: 3e6}, {size: 1e6}})
			c.isTerminal = isTerminal
			stream := c.watch(strings.NewReader(strings.Repeat("x", 4e6)))
			for range 2 {
				_, err := io.ReadFull(stream, make([]byte, 1e6))
				require.NoError(t, err)
				time.Sleep(2 * progressDelay)
			}
			c.warn("careful")
			c.clear()
			assert.Equal(t, want, out.String())
		})
	}
}

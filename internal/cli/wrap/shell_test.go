package wrap

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkward has words that some shell would change.
var awkward = []string{
	"--", "-c", "-c.x", "--max-cost=0.5", `model="gpt"`, `a="b c"`, "it's", "‘a’", "", "a b", `C:\My Files\`, `a\"b`,
	"$HOME", "%PATH%", "!x!", "a&b|c", "(a)<b>^", "`a`", "@a", "a,b", "{a=1}", "*", "~", "#a", "a;b", "1kb", "007", "Continue.",
}

func TestQuoting(t *testing.T) {
	for word, want := range map[string][4]string{
		"--max-cost=5": {"--max-cost=5", "--max-cost=5", "--max-cost=5", "--max-cost=5"},
		`C:\My Files`:  {`'C:\My Files'`, `"C:\My Files"`, `'C:\My Files'`, `'C:\My Files'`},
		`C:\My Files\`: {`'C:\My Files\'`, `"C:\My Files\\"`, `'C:\My Files\'`, ""},
		`model="gpt"`:  {`'model="gpt"'`, `model=\^"gpt\^"`, `'model="gpt"'`, `'model=\"gpt\"'`},
		`a="b & c"`:    {`'a="b & c"'`, `^"a=\^"b ^& c\^"^"`, `'a="b & c"'`, ""},
		"it's":         {`'it'\''s'`, "it's", "'it''s'", "'it''s'"},
		"%PATH%":       {"%PATH%", "^%PATH^%", "'%PATH%'", "'%PATH%'"},
		"":             {"''", `""`, "''", ""},
		"two\nlines":   {},
	} {
		for _, s := range []shell{posixShell, cmdShell, powerShell, windowsPowerShell} {
			line, ok := s.line([]string{word})
			if assert.Equal(t, want[s] != "", ok, "%q in shell %d", word, s) && ok {
				assert.Equal(t, want[s], line)
			}
		}
	}
}

func TestARealShellPassesEachWordOn(t *testing.T) {
	printf, err := exec.LookPath("printf")
	if err != nil {
		t.Skip(err)
	}
	for name, c := range map[string]struct {
		shell            shell
		program, preface string
	}{
		"sh":         {posixShell, "sh", ""},
		"PowerShell": {powerShell, "pwsh", "& "},
		// This setting makes it pass arguments as Windows PowerShell does.
		"PowerShell as 5.1": {windowsPowerShell, "pwsh", "$PSNativeCommandArgumentPassing = 'Legacy'; & "},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(c.program); err != nil {
				t.Skip(err)
			}
			var words []string
			for _, word := range awkward {
				if _, ok := c.shell.quote(word); ok {
					words = append(words, word)
				}
			}
			line, ok := c.shell.line(append([]string{printf, `%s\n`}, words...))
			require.True(t, ok)
			printed, err := exec.CommandContext(t.Context(), c.program, "-c", c.preface+line).Output()
			require.NoError(t, err)
			assert.Equal(t, strings.Join(words, "\n")+"\n", string(printed))
		})
	}
}

package rollout

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestContentAndFiguresAgreeOnWhichCallsFailed(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: b.txt\n*** End Patch"
	calls := []struct {
		tool, command, output string
		status                Status
		changes               int
	}{
		{"exec_command", "gosec", "Command: /bin/zsh -lc gosec\nWall time: 1 seconds\nProcess exited with code 1\nOutput:\nno", Failed, 0},
		{"exec_command", "true", "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nProcess exited with code 1\n", "", 0},
		{"exec_command", "rm -r /", "exec_command failed: Rejected", Failed, 0},
		{"exec_command", "serve", "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n", Running, 0},
		{"exec_command", "cd sub && apply_patch <<E\n" + patch, "Exit code: 0\nOutput:\nSuccess.", "", 1},
		{"exec_command", "echo apply_patch\n" + patch, "Exit code: 0\nOutput:\napply_patch", "", 0},
		{"apply_patch", patch, "apply_patch verification failed: no such file", Failed, 0},
		{"shell", "false", `{"output":"no","metadata":{"exit_code":1}}`, Failed, 0},
	}
	content := NewContent("thread", nil)
	reader := content.Begin()
	add := func(payload string, values ...any) {
		reader.Line(fmt.Appendf(nil, `{"timestamp":"2027-01-01T00:00:00Z","type":"response_item","payload":{"call_id":"repeated",`+payload+`}}`, values...))
	}
	for _, call := range calls {
		add(`"type":"function_call","name":%q,"arguments":%q`, call.tool, fmt.Sprintf(`{"cmd":%q,"input":%[1]q}`, call.command))
	}
	for _, call := range calls {
		add(`"type":"function_call_output","output":%q`, call.output)
	}
	figures := reader.Take()[0].Turns[0].ToolCalls
	require.Len(t, content.Entries(), len(calls))
	for i, call := range calls {
		assert.Equal(t, call.status, content.Entries()[i].Status, call.command)
		assert.Len(t, content.Entries()[i].Changes, call.changes, call.command)
		assert.Equal(t, call.status == Failed, figures[i].Cause.Type != "", call.command)
	}
}

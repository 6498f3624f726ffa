package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// On Windows, npm installs a program as a batch file. The command interpreter
// that runs it reads these characters as its own, whatever the quoting.
const batchSyntax = "\"%^&|<>!\r\n"

// shimScript matches the script that such a file hands to Node.js, from the file's own folder.
var shimScript = regexp.MustCompile(`(?i)%~?dp0%?\\([^"\r\n]+\.[cm]?js)"`)

// Cmd prepares a command line to run with its arguments exactly as they are.
func Cmd(ctx context.Context, argv []string) *exec.Cmd {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	extension := strings.ToLower(filepath.Ext(command.Path))
	isBatchFile := extension == ".cmd" || extension == ".bat"
	if command.Err != nil || !isBatchFile {
		return command
	}
	text, _ := os.ReadFile(command.Path) // Starting it will tell the error.
	if scripts := shimScript.FindAllSubmatch(text, -1); scripts != nil {
		folder := filepath.Dir(command.Path)
		script := filepath.Join(folder, strings.ReplaceAll(string(scripts[len(scripts)-1][1]), `\`, "/"))
		node, err := exec.LookPath(filepath.Join(folder, "node"))
		if err != nil {
			node = "node"
		}
		return exec.CommandContext(ctx, node, append([]string{script}, argv[1:]...)...)
	}
	if slices.ContainsFunc(argv[1:], func(word string) bool { return strings.ContainsAny(word, batchSyntax) }) {
		command.Err = fmt.Errorf("%s is a batch file, which would change an argument that has one of %q. "+
			"Name codex.exe, or pipe the prompt in", command.Path, batchSyntax)
	}
	return command
}

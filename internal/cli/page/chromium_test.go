//go:build browser

package page

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
)

var screenshots = flag.String("screenshots", "", "folder to save pictures of the page in")

// params are the arguments of a DevTools command.
type params map[string]any

// tab drives Chromium by the DevTools protocol, over a pipe.
type tab struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// requests has the URLs that the page asked for, and complaints its errors and policy violations.
	requests, complaints []string
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	require.FailNow(t, "these tests need chromium or google-chrome on PATH")
	return ""
}

func startChromium(t *testing.T) *tab {
	t.Helper()
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--disable-lcd-text",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root without it
	}
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	browser := exec.Command(findChromium(t), args...) //nolint:noctx // it exits when its pipe closes, and tidies up then
	browser.ExtraFiles = []*os.File{theirCommands, theirReplies}
	// With an output to copy, Wait also waits for the helper processes, which write to the profile.
	browser.Stderr = io.Discard
	require.NoError(t, browser.Start())
	require.NoError(t, theirCommands.Close())
	require.NoError(t, theirReplies.Close())
	require.NoError(t, replies.SetReadDeadline(time.Now().Add(3*time.Minute)))
	t.Cleanup(func() {
		require.NoError(t, commands.Close())
		require.NoError(t, browser.Wait())
		require.NoError(t, replies.Close())
	})
	return &tab{t: t, commands: commands, replies: bufio.NewReader(replies)}
}

// open shows the tree's page. When the test ends, the page must have made no request and no error.
func open(t *testing.T, tree *agenttree.Tree) *tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tree.html")
	require.NoError(t, WriteFile(path, tree))
	b := startChromium(t)
	target := b.call("Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil)
	}
	b.call("Emulation.setTimezoneOverride", params{"timezoneId": "UTC"})
	b.resize(1360, 720)
	b.call("Page.navigate", params{"url": "file://" + path})
	for b.receive().Method != "Page.loadEventFired" {
		continue
	}
	t.Cleanup(func() {
		b.settle()
		require.Empty(t, b.complaints)
		require.Equal(t, []string{"file://" + path}, b.requests)
	})
	return b
}

type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

type message struct {
	ID            int
	Method        string
	Params, Error json.RawMessage
	Result        result
}

func (b *tab) receive() message {
	text, err := b.replies.ReadBytes(0)
	require.NoError(b.t, err)
	var m message
	require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Runtime.exceptionThrown", "Log.entryAdded":
		b.complaints = append(b.complaints, string(m.Params))
	case "Network.requestWillBeSent":
		var sent struct{ Request struct{ URL string } }
		require.NoError(b.t, json.Unmarshal(m.Params, &sent))
		b.requests = append(b.requests, sent.Request.URL)
	}
	return m
}

func (b *tab) call(method string, arguments params) result {
	b.lastID++
	text, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.lastID, method, arguments, b.session})
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(text, 0))
	require.NoError(b.t, err)
	for {
		if m := b.receive(); m.ID == b.lastID {
			require.Empty(b.t, string(m.Error), method)
			return m.Result
		}
	}
}

// evaluate returns the value of a JavaScript expression, once the page has been drawn.
func evaluate[T any](b *tab, expression string) T {
	drawn := "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
	reply := b.call("Runtime.evaluate", params{
		"expression": fmt.Sprintf("%s.then(() => %s)", drawn, expression), "awaitPromise": true, "returnByValue": true,
	})
	require.Empty(b.t, string(reply.ExceptionDetails), expression)
	var value T
	require.NoError(b.t, json.Unmarshal(reply.Result.Value, &value), expression)
	return value
}

func (b *tab) settle() { evaluate[bool](b, "true") }

func (b *tab) texts(selector string) []string {
	return evaluate[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map((node) => node.textContent)", selector))
}

func (b *tab) text(selector string) string {
	return evaluate[string](b, fmt.Sprintf("document.querySelector(%q).textContent", selector))
}

type box struct{ X, Y, Width, Height float64 }

func (b *tab) box(selector string) box {
	return evaluate[box](b, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector))
}

func (b *tab) mouse(event string, x, y float64) {
	b.call("Input.dispatchMouseEvent", params{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1})
}

func (b *tab) click(selector string) {
	at := b.box(selector)
	b.mouse("mousePressed", at.X+at.Width/2, at.Y+at.Height/2)
	b.mouse("mouseReleased", at.X+at.Width/2, at.Y+at.Height/2)
}

// press sends keys by their names in KeyboardEvent.key.
func (b *tab) press(keys ...string) {
	for _, key := range keys {
		event := params{"type": "keyDown", "key": key}
		switch {
		case len(key) == 1:
			event["text"] = key
		case key == "Enter":
			event["text"] = "\r"
		case key == "Tab":
			event["windowsVirtualKeyCode"] = '\t'
		}
		b.call("Input.dispatchKeyEvent", event)
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key})
	}
}

func (b *tab) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (b *tab) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

func (b *tab) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	b.settle()
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o750))
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), b.call("Page.captureScreenshot", nil).Data, 0o600))
}

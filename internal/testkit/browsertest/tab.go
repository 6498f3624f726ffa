//go:build browser

// Package browsertest uses a page in headless Chromium as a person would, and
// fails the test at the first thing that goes wrong.
package browsertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "folder to save pictures of the page in")

const (
	testTimeout = 3 * time.Minute
	waitTimeout = time.Minute
)

// Tab is a page in a window of its own.
type Tab struct {
	t   *testing.T
	ctx context.Context

	mu sync.Mutex
	// complaints are the page's errors and policy violations.
	requests, complaints []string
}

// Open shows the address in a light, 1360 × 720 window in UTC. When the test
// ends, the page must have caused no error and asked for nothing outside home.
func Open(t *testing.T, address, home string) *Tab {
	t.Helper()
	ctx, cancel := context.WithTimeout(shared, testTimeout)
	t.Cleanup(cancel)
	b := &Tab{t: t}
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewWindow(true), chromedp.WithListener(b.note))
	t.Cleanup(cancel)

	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "UTC"})
	require.NoError(t, err)
	_, err = chromedp.Call(b.ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: "en_US"})
	require.NoError(t, err)
	b.Resize(1360, 720)
	b.Prefer("light")
	b.Visit(address)
	t.Cleanup(func() {
		b.settle()
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, b.complaints)
		for _, request := range b.requests {
			assert.True(t, strings.HasPrefix(request, home) || strings.HasPrefix(request, "data:"), "the page asked for %s", request)
		}
	})
	return b
}

func (b *Tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, event.Request.URL)
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, event.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		// A test may stop the server, or ask it for what it lacks.
		if event.Entry.Source != "network" {
			b.complaints = append(b.complaints, event.Entry.Text)
		}
	}
}

func (b *Tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

// drawn is a promise of the first frame in which the page is not busy. So no test depends on how soon the server answers.
const drawn = `(async () => {
	do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
	while (document.querySelector("[aria-busy=true]"));
})()`

// Evaluate returns the value of a JavaScript expression, once the page has loaded and drawn what it was asked for.
func Evaluate[T any](b *Tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf("%s.then(() => %s)", drawn, expression), chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, expression)
	return value
}

func (b *Tab) settle() { Evaluate[bool](b, "true") }

// Texts returns the text of each visible element that the selector matches.
func (b *Tab) Texts(selector string) []string {
	b.t.Helper()
	return Evaluate[[]string](b, fmt.Sprintf(
		"[...document.querySelectorAll(%q)].filter((node) => node.checkVisibility()).map((node) => node.textContent)", selector))
}

// Text returns the text of the first visible element that the selector matches.
func (b *Tab) Text(selector string) string {
	b.t.Helper()
	texts := b.Texts(selector)
	require.NotEmpty(b.t, texts, selector)
	return texts[0]
}

// Await waits until the elements that the selector matches have these texts.
func (b *Tab) Await(selector string, texts ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(50 * time.Millisecond) {
		got := b.Texts(selector)
		if strings.Join(got, "\n") == strings.Join(texts, "\n") {
			return
		}
		if time.Now().After(deadline) {
			require.Equal(b.t, texts, got, selector)
		}
	}
}

// Box is where an element is in the window.
type Box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Box returns the place of the first element that the selector matches.
func (b *Tab) Box(selector string) Box {
	b.t.Helper()
	return Evaluate[Box](b, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector))
}

// Click clicks whatever is on top at the middle of the element.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	Evaluate[bool](b, fmt.Sprintf("(document.querySelector(%q).scrollIntoView({block: 'nearest'}), true)", selector))
	at := b.Box(selector)
	b.do(chromedp.MouseClickXY(at.X+at.Width/2, at.Y+at.Height/2))
	b.settle()
}

// Point rests the pointer on the middle of the element.
func (b *Tab) Point(selector string) {
	b.t.Helper()
	at := b.Box(selector)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X+at.Width/2, at.Y+at.Height/2))
}

// Drag presses the mouse button at a point, and releases it further right.
func (b *Tab) Drag(x, y, right float64) {
	b.t.Helper()
	b.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x+right, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, x+right, y, chromedp.ButtonLeft))
}

// Press types text, or keys of chromedp's package kb.
func (b *Tab) Press(keys ...string) {
	b.t.Helper()
	for _, key := range strings.Join(keys, "") {
		events := kb.Encode(key)
		down := *events[0]
		up := *events[len(events)-1]
		// chromedp.KeyEvent types the character even if the page prevents that.
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
			require.NoError(b.t, err)
		}
		b.settle()
	}
}

// Address returns what the address bar shows.
func (b *Tab) Address() string { return Evaluate[string](b, "location.href") }

// Visit loads the address afresh, as a new tab would.
func (b *Tab) Visit(address string) {
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

// Reload loads the page again.
func (b *Tab) Reload() { b.do(chromedp.Reload()) }

// Travel goes back or forward in the tab's history, within the page.
func (b *Tab) Travel(entries int) {
	Evaluate[bool](b, fmt.Sprintf("new Promise((done) => { addEventListener('popstate', () => done(true)); history.go(%d) })", entries))
}

// Clipboard returns the text that was last copied.
func (b *Tab) Clipboard() string {
	b.t.Helper()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"},
		Setting:    browser.PermissionSettingGranted,
	})
	require.NoError(b.t, err)
	return Evaluate[string](b, "navigator.clipboard.readText()")
}

// Resize sets the size of the window.
func (b *Tab) Resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

// Prefer sets the system's colour scheme: light or dark.
func (b *Tab) Prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

// Screenshot saves a picture, if the flag -screenshots names a folder.
func (b *Tab) Screenshot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	b.settle()
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	require.NoError(b.t, err)
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o750))
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
}

//go:build browser

package browsertest

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
)

// shared is the one browser of a package's tests.
var shared context.Context

// Main is the TestMain of a package that calls Open. The browser can look up no name.
func Main(m *testing.M) {
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.StartTimeout(testTimeout), chromedp.WSURLReadTimeout(testTimeout),
		chromedp.DisableGPU, chromedp.Flag("disable-lcd-text", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", false), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	shared, _ = chromedp.NewContext(ctx) // stop ends it too
	if err := chromedp.Do(shared); err != nil {
		fmt.Fprintln(os.Stderr, "These tests need Chromium or Chrome on PATH:", err)
		os.Exit(1)
	}
	defer stop()
	m.Run()
}

//go:build browser

package browsertest

import (
	"fmt"

	"github.com/chromedp/chromedp"
)

// IsInSight reports whether the middle of each element that the selector matches is in the window, with nothing over it.
// It fails the test if there is none.
func (b *Tab) IsInSight(selector string) bool {
	b.t.Helper()
	b.Text(selector)
	return Evaluate[bool](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].every((node) => {
		const { x, y, width, height } = node.getBoundingClientRect();
		return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
	})`, selector))
}

// HasFocus reports whether the keyboard's focus is on an element that the selector matches.
func (b *Tab) HasFocus(selector string) bool {
	b.t.Helper()
	return Evaluate[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

// ClickAt clicks a point of the window.
func (b *Tab) ClickAt(x, y float64) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(x, y))
	b.settle()
}

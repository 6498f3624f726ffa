package rollout

import "time"

// Shortest returns the plan's short window, whether or not it has reset since. It is zero if the reading has none.
func (p Plan) Shortest() (shortest Window) {
	for _, window := range p.Windows {
		isShortest := shortest.Minutes == 0 || window.Minutes < shortest.Minutes
		if window.Minutes > 0 && isShortest {
			shortest = window
		}
	}
	return shortest
}

// Start is when the window began.
func (w Window) Start() time.Time {
	return w.Resets.Local().Add(-time.Duration(w.Minutes) * time.Minute)
}

// FullAt estimates when a current window is used up, at its average pace so far. It is zero if the window resets first.
func (w Window) FullAt(now time.Time) time.Time {
	passed := now.Sub(w.Start())
	if w.UsedPercent <= 0 || passed <= 0 {
		return time.Time{}
	}
	minutesToFill := passed.Minutes() * 100 / w.UsedPercent
	if minutesToFill >= float64(w.Minutes) {
		return time.Time{}
	}
	return w.Start().Add(time.Duration(minutesToFill * float64(time.Minute))).Round(time.Minute)
}

package price

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// checkInterval is how often a Follower looks at its files, at most.
const checkInterval = time.Second

// Files names the files that add to the built-in prices. Neither need exist.
type Files struct {
	// Own has Overrides, in YAML or JSON.
	Own string `mapstructure:"own"`
	// Downloaded has a List, as `prices --update` stores it.
	Downloaded string `mapstructure:"downloaded"`
}

// Load returns the built-in prices with those of the files.
func (f Files) Load() (table Table, err error) {
	err = ifPresent(f.Downloaded, func(text []byte) (err error) {
		table.downloaded, err = parseList(text)
		return err
	})
	if err != nil {
		return Table{}, fmt.Errorf("%w. `otelcol-codex prices --update` replaces that file", err)
	}
	err = ifPresent(f.Own, func(text []byte) error {
		overrides, err := parseOverrides(text)
		if err == nil {
			table, err = table.with(overrides, Source{f.Own, stampOf(f.Own).changed.Format(time.DateOnly)})
		}
		return err
	})
	return table, err
}

func ifPresent(path string, take func(text []byte) error) error {
	if stampOf(path) == (stamp{}) {
		return nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = take(text)
	}
	if err != nil {
		return fmt.Errorf("prices in %s: %w", path, err)
	}
	return nil
}

// stamp changes when a file does. That of a file that cannot be found is zero.
type stamp struct {
	changed time.Time
	size    int64
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.ModTime(), info.Size()}
}

// Follower has the prices that its files hold now. It is safe for concurrent use.
type Follower struct {
	files     Files
	overrides Overrides
	warn      func(error)

	mu      sync.Mutex
	checked time.Time
	stamps  [2]stamp
	table   Table
	loads   int
}

// Follow loads the files, with overrides over them. If a later change cannot
// be loaded, warn is told once, and the prices stay as they were.
func (f Files) Follow(overrides Overrides, warn func(error)) (*Follower, error) {
	follower := &Follower{files: f, overrides: overrides, warn: warn, stamps: f.stamps()}
	return follower, follower.load()
}

func (f Files) stamps() [2]stamp { return [2]stamp{stampOf(f.Own), stampOf(f.Downloaded)} }

func (f *Follower) load() error {
	table, err := f.files.Load()
	if err == nil {
		table, err = table.with(f.overrides, Source{Name: "config"})
	}
	if err == nil {
		f.table = table
		f.loads++
	}
	return err
}

// Table returns the current prices.
func (f *Follower) Table() Table {
	table, _ := f.Edition()
	return table
}

// Edition returns the current prices, and a number that changes when they do.
func (f *Follower) Edition() (Table, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.checked) >= checkInterval {
		f.checked = time.Now()
		if stamps := f.files.stamps(); stamps != f.stamps {
			f.stamps = stamps
			if err := f.load(); err != nil {
				f.warn(fmt.Errorf("the prices stay as they were: %w", err))
			}
		}
	}
	return f.table, f.loads
}

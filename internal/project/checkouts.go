package project

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxReflogBytes is how much is read of the end of a reflog. That is some 5,000 entries.
const maxReflogBytes = 1 << 20

// checkoutLog is what git's reflog of HEAD said of changes of the branch, when that file had some size and time.
type checkoutLog struct {
	size    int64
	written time.Time
	// checkouts are in the order of the file.
	checkouts []checkout
}

// checkout is a change of the branch.
// The reflog has its target as the user typed it, which may be a tag, so only the branch that it left is kept.
type checkout struct {
	// second is in Unix time.
	second int64
	// left is empty if HEAD was detached.
	left string
}

var (
	checkoutEntry = regexp.MustCompile(` (\d{1,12}) [+-]\d{4}\tcheckout: moving from (\S+) to `)
	commitID      = regexp.MustCompile(`\A[0-9a-f]{40,64}\z`)
)

// BranchAt returns the branch that a directory had at some time, if git's reflog shows a checkout there since an earlier one.
// The branch is empty for a detached HEAD.
func (l *Locator) BranchAt(directory string, since, at time.Time) (branch string, changed bool) {
	git := l.find(directory).git
	if git == "" {
		return "", false
	}
	log := l.logOf(git)
	checkouts := log.checkouts
	// An entry has only its second. One in the same second came first only if the file has not been written since.
	lastSecond := at.Unix()
	if log.written.After(at) {
		lastSecond--
	}
	next := slices.IndexFunc(checkouts, func(c checkout) bool { return c.second > lastSecond })
	if next < 0 {
		next = len(checkouts)
	}
	if next == 0 || checkouts[next-1].second < since.Unix() {
		return "", false
	}
	if next < len(checkouts) {
		return checkouts[next].left, true
	}
	return git.branch(), true
}

func (l *Locator) logOf(git gitFolder) checkoutLog {
	path := filepath.Join(string(git), "logs", "HEAD")
	info, err := os.Stat(path)
	if err != nil {
		return checkoutLog{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	log := l.logs[git]
	if log.size != info.Size() || !log.written.Equal(info.ModTime()) {
		log = checkoutLog{size: info.Size(), written: info.ModTime(), checkouts: parseReflog(readTail(path, maxReflogBytes))}
		l.logs[git] = log
	}
	return log
}

func parseReflog(text string) (checkouts []checkout) {
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "\tcheckout: ") {
			continue
		}
		entry := checkoutEntry.FindStringSubmatch(line)
		if entry == nil {
			continue
		}
		second, _ := strconv.ParseInt(entry[1], 10, 64) // the pattern admits only what fits
		left := strings.Clone(entry[2])
		if commitID.MatchString(left) {
			left = ""
		}
		checkouts = append(checkouts, checkout{second, left})
	}
	return checkouts
}

// branch returns the one that is checked out now, or "".
func (g gitFolder) branch() string {
	// A rebase detaches HEAD, with no checkout in the reflog, and then returns to its branch.
	for _, file := range [...]string{"HEAD", "rebase-merge/head-name", "rebase-apply/head-name"} {
		_, branch, isBranch := strings.Cut(g.read(file), "refs/heads/")
		if isBranch {
			return strings.TrimSpace(branch)
		}
	}
	return ""
}

package htpasswdauthextension

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tg123/go-htpasswd"
)

// accounts are the usable lines of one version of the file, by name. The map does not change once it is in use.
type accounts map[string]*account

// account has the passwords of one name.
type account struct {
	current htpasswd.EncodedPasswd
	old     []htpasswd.EncodedPasswd
	// oldUses counts the requests with an old password. It passes from one version of the file to the next,
	// for as long as the name has an old password.
	oldUses *atomic.Int64
}

func (a *account) hasOldPassword(password string) bool {
	return slices.ContainsFunc(a.old, func(old htpasswd.EncodedPasswd) bool { return old.MatchesPassword(password) })
}

// parseAccounts skips the lines that it cannot use. It returns only their numbers, as their text may be a secret.
func parseAccounts(file string) (parsed accounts, badLines []int) {
	parsed = accounts{}
	for index, line := range strings.Split(file, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		name, hash, _ := strings.Cut(line, ":")
		password := parseHash(hash)
		switch {
		case name == "" || !utf8.ValidString(name) || password == nil:
			badLines = append(badLines, index+1)
		case parsed[name] == nil:
			parsed[name] = &account{current: password, oldUses: new(atomic.Int64)}
		default:
			parsed[name].old = append(parsed[name].old, password)
		}
	}
	return parsed, badLines
}

// parseHash takes the formats that basicauth does, except an empty password. It returns nil for anything else.
func parseHash(hash string) htpasswd.EncodedPasswd {
	if hash == "" {
		return nil
	}
	for _, parse := range htpasswd.DefaultSystems {
		password, err := parse(hash)
		if err != nil {
			return nil
		}
		if password != nil {
			return password
		}
	}
	return nil
}

// continueCounts carries on the counts of the rotations that were under way in the previous version of the file.
func (a accounts) continueCounts(previous accounts) {
	for name, before := range previous {
		if a[name] != nil && len(before.old) > 0 {
			a[name].oldUses = before.oldUses
		}
	}
}

// versionOf names a version of the file, as deploy/gateway/apply-credentials does. It hashes only the line feeds and
// the visible ASCII, so that the script gets the same result from a file in any encoding.
func versionOf(file string) string {
	visible := slices.DeleteFunc([]byte(file), func(b byte) bool {
		isVisible := '!' <= b && b <= '~'
		return !isVisible && b != '\n'
	})
	sum := sha256.Sum256(visible)
	return hex.EncodeToString(sum[:8])
}

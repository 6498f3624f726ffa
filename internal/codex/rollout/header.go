package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// maxCopied bounds the chain of forks whose headers are recognised.
const maxCopied = 1000

// readHeader takes a thread's first header. A fork repeats the headers of its sources,
// and any other header begins a file that was joined to this one.
func (r *Reader) readHeader(l line) {
	header := l.get("payload").Map()
	id := name[lineage.AgentID](header["id"])
	source := name[lineage.AgentID](header["forked_from_id"])
	isFirstHeader := len(r.Copied) == 0
	followsOtherLines := r.InBody || r.Turn.Damaged
	namesOtherThread := r.Thread.ID != "" && r.Thread.ID != id
	beginsJoinedFile := r.InBody && !r.Turn.Damaged && !slices.Contains(r.Copied, id)
	switch {
	case id == "":
		r.noteDamage()
	case isFirstHeader && followsOtherLines && namesOtherThread:
		r.Thread.Source = cmp.Or(r.Thread.Source, id) // The thread's own header is lost, and this is a copy of its source's.
	case isFirstHeader || beginsJoinedFile:
		r.closePart()
		r.beginThread(id, header)
	case id != r.Thread.ID:
		r.Thread.Source = cmp.Or(r.Thread.Source, id) // the oldest forks name it in no other way
	default:
		r.readRepeatedHeader(l, header["git"])
	}
	for _, copied := range []lineage.AgentID{id, source} {
		if len(r.Copied) > 0 && len(r.Copied) < maxCopied && !slices.Contains(r.Copied, copied) {
			r.Copied = append(r.Copied, copied)
		}
	}
}

func (r *Reader) beginThread(id lineage.AgentID, header map[string]gjson.Result) {
	start := parseTime(header["timestamp"])
	r.State = State{
		Thread:   Thread{ID: id, Start: start},
		Copied:   []lineage.AgentID{id},
		Now:      start,
		OwnFrom:  header["subagent_history_start_ordinal"].Int(),
		Checkout: Checkout{Branch: name[string](header["git"].Get("branch")), Named: start},
	}
	r.Thread.readOrigin(header)
	r.Thread.Client = name[string](header["originator"])
	r.Tier.IsOnlySource = r.Thread.Parent != "" || !codex.MaySetTurnsTier(header["originator"].Str)

	// A history_base points to the earlier turns, in a source or in this thread's file from before a revert.
	base := name[lineage.AgentID](header["history_base"].Get("thread_id"))
	if base == "" {
		r.Thread.Source = name[lineage.AgentID](header["forked_from_id"])
	}
	r.Continues = base == id
	r.Usage.Inherited = base != ""
	r.Thread.Forked = header["forked_from_id"].Str != ""
	if r.Continues {
		r.Usage.Prelude.Break = Reverted
	}

	r.Directory = directory(header["cwd"])
	r.Thread.Project = r.projects.Of(r.Directory)
	repository := repositoryName(header["git"].Get("repository_url").Str)
	if r.Thread.Project.IsPath() {
		r.Thread.Remote = repository
	} else {
		r.Thread.Project = cmp.Or(repository, r.Thread.Project)
	}
}

var sides = map[string]event.Side{"review": event.Review, "guardian": event.Guardian}

func (t *Thread) readOrigin(header map[string]gjson.Result) {
	subagent := header["source"].Get("subagent")
	spawn := subagent.Get("thread_spawn")
	t.Parent = cmp.Or(name[lineage.AgentID](spawn.Get("parent_thread_id")), name[lineage.AgentID](header["parent_thread_id"]))
	switch {
	case spawn.Exists():
		if session := name[lineage.AgentID](header["session_id"]); session != t.ID {
			t.Session = session
		}
		t.Traits.Name = cmp.Or(name[string](spawn.Get("agent_path")), name[string](spawn.Get("agent_nickname")))
		t.Traits.Role = cmp.Or(name[string](spawn.Get("agent_role")), name[string](spawn.Get("agent_type")))
	case subagent.Exists(), header["source"].Get("internal").Exists(), t.Parent != "":
		purpose := cmp.Or(subagent.Str, subagent.Get("other").Str, header["source"].Get("internal").Str)
		t.Traits.Side = cmp.Or(sides[purpose], event.Background)
	default:
		t.Session = t.ID
		t.Traits.Name = event.RootName
		t.Unattended = header["source"].Str == "exec"
	}
}

func directory(value gjson.Result) string { return strings.Clone(codex.ValidDirectory(value.Str)) }

// remote matches a remote's URL, in either of git's forms. Its group is the path, which lies after any password and before any query.
var remote = regexp.MustCompile(`\A(?:[a-z+]+://[^/]*/|[\w.@-]+:)([\w.~-][\w.~/-]{0,200})(?:\z|\?[^@]*\z)`)

// repositoryName gives "owner/name", by which to know a repository whose folder is gone, as a worktree's often is.
func repositoryName(url string) project.Key {
	match := remote.FindStringSubmatch(url)
	if match == nil {
		return ""
	}
	path := strings.Split(strings.TrimSuffix(strings.TrimRight(match[1], "/"), ".git"), "/")
	return project.Key(strings.Clone(strings.Join(path[max(0, len(path)-2):], "/")))
}

package codex

import (
	"slices"
	"strings"
	"time"
)

const (
	fastTier = "priority"
	flexTier = "flex"
)

// fastModels are those to which Codex's catalog gives the Fast tier. It gives no model any other.
var fastModels = []string{
	"gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra", "gpt-6-astra", "gpt-6-sol", "gpt-6-luna",
	"gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna", "gpt-5.5", reviewerModel,
}

// ListedModels names the models in Codex's catalog (`codex debug models --bundled`).
func ListedModels() []string {
	return slices.Concat(fastModels, []string{"gpt-daybreak-blue-latest", "gpt-daybreak-red-latest"})
}

var (
	// Codex 0.153.4 was the latest release until this day. Its catalog still has gpt-5.4, with the Fast tier.
	gpt54FastUntil = time.Date(2026, time.September, 9, 0, 0, 0, 0, time.UTC)
	// By then the latest release was past 0.152.0.
	rootsTierFrom = gpt54FastUntil
	// Codex 0.177.4 came out on this day. It sends flex for any model, and 0.153.4 for none.
	flexSentFrom = time.Date(2026, time.December, 12, 0, 0, 0, 0, time.UTC)
)

// SentTier returns the tier in which Codex called a model at some time, given the tier in its settings.
//
// Codex leaves out a tier that its catalog lacks for the model. The service or the user can replace that catalog,
// and no transcript says so. Where that leaves a doubt, the result is the cheaper tier, and is not certain.
func SentTier(model, setting string, at time.Time) (tier string, isCertain bool) {
	switch {
	case setting == "":
		return "", true
	case setting == flexTier:
		return flexTier, !at.Before(flexSentFrom)
	case setting == fastTier && hasFastTier(model, at):
		return fastTier, true
	}
	return "", false
}

// ChildrenFollowRootsTier reports whether spawned agents took their root's tier for each call, at some time.
// Codex 0.177.4 does so, and 0.152.0 is said to have begun it. Before that they kept the tier of their spawn.
func ChildrenFollowRootsTier(at time.Time) bool { return !at.Before(rootsTierFrom) }

// MaySetTurnsTier reports a client that can give one turn another tier than its thread's, with App Server's
// serviceTierForTurn. No transcript shows that. Codex's own terminal clients never do it.
func MaySetTurnsTier(originator string) bool {
	return !slices.Contains([]string{tuiClient, "codex_cli_rs", "codex_exec"}, originator)
}

// hasFastTier finds a model as Codex does: by the start of its name, with or without one prefix such as "openai/".
func hasFastTier(model string, at time.Time) bool {
	if _, name, hasPrefix := strings.Cut(model, "/"); hasPrefix {
		model = name
	}
	if model == "gpt-5.4" {
		return at.Before(gpt54FastUntil)
	}
	return slices.ContainsFunc(fastModels, func(listed string) bool { return strings.HasPrefix(model, listed) })
}

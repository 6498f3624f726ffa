package codextest

import (
	"fmt"
	"strings"
)

// workdayPrompts has a prompt for each turn of a Workday, with the package that it is about and its number of tool calls.
var workdayPrompts = []struct {
	text, pkg string
	calls     int
}{
	{"Add discount codes to the checkout. Look at how the cart computes its total first", "cart", 18},
	{"Which of those two would you pick?", "cart", 0},
	{"Go with the table. Write the migration and the model", "store", 21},
	{"Codes should not be case sensitive", "discount", 7},
	{"Now apply a code to the cart: percent off, or a fixed amount", "discount", 26},
	{"What happens if the discount is more than the total?", "discount", 3},
	{"Clamp it at zero, and add a test", "discount", 8},
	{"Commit that", "discount", 2},
	{"Add POST /cart/discount, with the same errors as the other handlers", "api", 23},
	{"Why is that a 500 and not a 422?", "api", 5},
	{"Fix it", "api", 6},
	{"Tax must be worked out after the discount, per line", "tax", 28},
	{"The rounding looks off by a cent with three items", "tax", 14},
	{WorkdayDearestPrompt, "checkout", 47},
	{"So it was the shared clock. Is anything else using it?", "checkout", 6},
	{"Replace those too", "orders", 17},
	{"Run the linter", "orders", 4},
	{"Commit", "orders", 2},
	{"Let a code expire, and limit how often it can be used", "discount", 24},
	{"Can two orders at once both take the last use?", "store", 5},
	{"Use a row lock then", "store", 13},
	{WorkdayReviewPrompt, "checkout", 5},
	{"Fix the first two findings and leave the third", "api", 16},
	{"Show the discount on the invoice PDF", "invoice", 20},
	{"Put it above the tax line", "invoice", 5},
	{"And in the confirmation email", "mail", 11},
	{"Is the German translation there?", "mail", 3},
	{"Add it", "mail", 4},
	{"A refund should give back what was paid, not the list price", "refund", 25},
	{"What about partial refunds?", "refund", 9},
	{"Split the discount over the lines by their price", "refund", 19},
	{"Commit and push", "refund", 3},
	{"CI is red. Have a look", "store", 15},
	{"Was that our change, or was it flaky before?", "store", 4},
	{"Add an admin page to list and disable codes", "admin", 30},
	{"Sort by last use, newest first", "admin", 6},
	{"That query will be slow with a million orders", "store", 8},
	{"Add the index", "store", 5},
	{"Export the uses of a code as CSV", "admin", 14},
	{"Escape cells that begin with an equals sign", "admin", 6},
	{"Rate limit wrong codes, so that nobody can guess them", "api", 18},
	{"Per session or per address?", "api", 0},
	{"Both", "api", 10},
	{"Count applied and refused codes in the metrics", "metrics", 12},
	{"Do not use the code as a label", "metrics", 4},
	{"Update the OpenAPI file", "api", 9},
	{"Put it all behind a feature flag", "checkout", 16},
	{"Does an open cart survive turning the flag off?", "cart", 7},
	{"Write a test for that", "cart", 8},
	{"Remove the helpers that we no longer use", "cart", 11},
	{"Document discount codes in the README", "discount", 6},
	{"Shorter, please", "discount", 2},
	{"Run everything once more", "checkout", 5},
	{"Write the pull request description", "checkout", 3},
}

var workdayReviewers = []string{
	"review_security", "review_migrations", "review_tests", "review_api", "review_rounding", "review_locking",
	"review_errors", "review_naming", "review_docs", "review_queries", "review_logging", "review_flags",
}

// In these, PKG stands for a turn's package.
var (
	workdayCommands = []string{
		`rg -n "Discount|Total" internal/PKG`,
		"sed -n '1,220p' internal/PKG/PKG.go",
		"sed -n '1,160p' internal/PKG/PKG_test.go",
		"go test ./internal/PKG/...",
		"git diff -- internal/PKG",
		"go vet ./internal/PKG/...",
		"git status --short",
	}
	workdayRemarks = []string{
		"I'll start with internal/PKG, to see what is there already.",
		"The change belongs in internal/PKG. I'll make it there and run its tests.",
		"One case is not covered yet, so I'm checking the callers before I go on.",
	}
)

const (
	workdayPatch = "*** Begin Patch\n*** Update File: internal/PKG/PKG.go\n@@\n" +
		"-\treturn total\n+\treturn max(0, total-discount)\n*** End Patch"
	workdayAnswer = "Done. The change is in internal/PKG/PKG.go, and the tests of that package pass."
)

// sourceLines is the output of an ordinary command.
func sourceLines(pkg string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, "internal/%s/%[1]s.go:%d:\ttotal += line.Price * line.Quantity\n", pkg, 12+3*n)
	}
	return text.String()
}

// longOutput is that of WorkdayLongCommand.
func longOutput() string {
	lines := []string{WorkdayFirstLine}
	for n := 2; n < WorkdayLongLines; n++ {
		lines = append(lines, fmt.Sprintf("    --- PASS: TestCheckout/cart_%d (0.01s)", n))
	}
	return strings.Join(append(lines, WorkdayLastLine), "\n")
}

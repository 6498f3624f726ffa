package price

import (
	"regexp"
	"strings"
	"time"
)

// anyDate ends the listed name of a model whose dated snapshots cost the same.
const anyDate = "-YYYY-MM-DD"

// bedrockRegional is what Bedrock charges, against OpenAI, outside its global endpoint.
const bedrockRegional = 1.1

// bedrockName leaves out GovCloud, which has prices of its own.
var bedrockName = regexp.MustCompile(`^(?:([a-z]+)\.)?openai\.(.+?)(?:-v?\d+:\d+)?$`)

// spelling is a name under which a model may be listed, and what its rates are then multiplied by.
type spelling struct {
	name   string
	factor float64
}

// spellingsOf returns the most exact first. Each is a whole name, so that a new
// model never gets the price of one whose name it starts with.
func spellingsOf(model, tier string) []spelling {
	last := spelling{strings.ToLower(model), 1}
	all := append(make([]spelling, 0, 4), last)
	add := func(name string) {
		last.name = name
		all = append(all, last)
	}
	// As in openai/gpt-5.5, or the ARN of a Bedrock profile.
	if slash := strings.LastIndexByte(last.name, '/'); slash >= 0 {
		add(last.name[slash+1:])
	}
	// Nothing is known of Bedrock's other tiers.
	if tier == standard && strings.Contains(last.name, "openai.") {
		if match := bedrockName.FindStringSubmatch(last.name); match != nil {
			if match[1] != "global" {
				last.factor = bedrockRegional
			}
			add(match[2])
		}
	}
	if target, ok := rollingAliases[last.name]; ok {
		add(target)
	}
	if dash := len(last.name) - len(anyDate); dash > 0 && last.name[dash] == '-' {
		if _, err := time.Parse(time.DateOnly, last.name[dash+1:]); err == nil {
			add(last.name[:dash] + anyDate)
		}
	}
	return all
}

package codex

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func TestModelCall(t *testing.T) {
	nine := event.Tokens{Input: 9}
	for name, test := range map[string]struct {
		attributes map[string]string
		want       event.Usage
	}{
		"whole": {
			map[string]string{
				"model": "m", "service_tier": "flex", "model_reasoning_effort": "low", "input_token_count": "9",
				"cached_token_count": "1", "cache_write_token_count": "2", "output_token_count": "4", "reasoning_token_count": "3",
			},
			event.Usage{Model: event.Model{Name: "m", Tier: "flex", Effort: "low"}, Tokens: event.Tokens{Input: 9, Cached: 1, CacheWrite: 2, Output: 4, Reasoning: 3}},
		},
		"standard tier":          {map[string]string{"output_token_count": "4", "service_tier": "default"}, event.Usage{Tokens: event.Tokens{Output: 4}}},
		"warm-up":                {map[string]string{"input_token_count": "9"}, event.Usage{Tokens: nine, Warmup: true}},
		"no output, an effort":   {map[string]string{"input_token_count": "9", "model_reasoning_effort": "low"}, event.Usage{Tokens: nine, Model: event.Model{Effort: "low"}}},
		"no output, first token": {map[string]string{"input_token_count": "9", "ttft_ms": "0"}, event.Usage{Tokens: nine}},
		"nothing counted":        {map[string]string{"model": "m", "input_token_count": "0", "output_token_count": "0"}, event.Usage{}},
	} {
		readRawAndRedacted(t, eventStream, test.attributes, func(f *fields) {
			call, ok := f.modelCall()
			assert.Equal(t, test.want, call, name)
			assert.Equal(t, test.want != event.Usage{}, ok, name)
		})
	}
}

func TestProviderHasTheConventionsName(t *testing.T) {
	for display, want := range map[string]string{
		"OpenAI": "openai", "Amazon Bedrock": "aws.bedrock", "Amazon Bedrock Runtime": "aws.bedrock", "Azure OpenAI": "azure.ai.openai",
		"azure-eu": "azure.ai.openai", "Google Cloud Vertex AI": "gcp.vertex_ai", "xAI": "x_ai", "Voxai": "voxai", "": "",
	} {
		readRawAndRedacted(t, eventThreadStarts, map[string]string{"provider_name": display}, func(f *fields) {
			assert.Equal(t, want, f.provider())
		})
	}
}

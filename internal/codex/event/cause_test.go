package event

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACauseIsDescribedInWords(t *testing.T) {
	for want, cause := range map[string]Cause{
		"":                               {},
		"unknown error":                  {Type: OtherError},
		"exit code 2":                    {Type: NonzeroExit, ExitCode: 2},
		"command failed":                 {Type: NonzeroExit},
		"rate limited, HTTP 429":         {Type: RateLimited, HTTPStatus: 429},
		"spawn refused, too many agents": {Type: SpawnRefused, Refusal: ThreadLimit},
	} {
		assert.Equal(t, want, cause.Describe())
	}
}

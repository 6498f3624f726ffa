package wrap

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// environment returns Codex's variables. Of two with one name, os/exec uses the last.
func environment(frontend launch.Frontend, receiver launch.Receiver, headers map[string]string) ([]string, error) {
	// The exporter variables describe the backend. Codex would add its
	// credentials to every export, also of metrics, and exports nothing if
	// they ask for gzip. A sampler would cut the tree apart.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, otelenv.ExporterPrefix) || strings.HasPrefix(entry, "OTEL_TRACES_SAMPLER")
	})
	// For `hook`, which Codex runs with this environment.
	env = append(env, launch.Logs.Variable("ENDPOINT")+"="+receiver.Exporter(launch.Logs, launch.HTTP).Endpoint)
	// Other users can read a command line, and not these. The variable for all signals would also go out with Codex's metrics.
	var pairs []string
	for name, value := range headers {
		pairs = append(pairs, name+"="+value)
	}
	for _, signal := range launch.Signals() {
		env = append(env, signal.Variable("HEADERS")+"="+strings.Join(pairs, ","))
	}

	for name, least := range launch.ExportQueues() {
		if size, err := strconv.Atoi(os.Getenv(name)); err != nil || size < least {
			env = append(env, name+"="+strconv.Itoa(least))
		}
	}

	for name, most := range frontend.ExportDelays() {
		if delay, err := strconv.Atoi(os.Getenv(name)); err != nil || delay < 1 || delay > most {
			env = append(env, name+"="+strconv.Itoa(most))
		}
	}

	env = append(env, launch.ProxyExemption()...)

	attributes := os.Getenv(otelenv.ResourceVariable)
	for _, attribute := range otelenv.RunScope() {
		// Codex splits the list at commas and decodes no escape.
		if strings.Contains(attribute.Value, ",") {
			return nil, fmt.Errorf("the value for %s has a comma, which Codex cannot carry in %s", attribute.Key, otelenv.ResourceVariable)
		}
		attributes = strings.TrimPrefix(attributes+","+attribute.Key+"="+attribute.Value, ",")
	}
	if attributes != "" {
		env = append(env, otelenv.ResourceVariable+"="+attributes)
	}
	return env, nil
}

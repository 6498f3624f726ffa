package launch

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

const (
	exporterPrefix = "OTEL_EXPORTER_OTLP_"
	logDelay       = "OTEL_BLRP_SCHEDULE_DELAY"
)

// ExportQueues are variables that enlarge Codex's queues, with their least
// values. With the defaults, a wide tree loses spans without a word.
func ExportQueues() map[string]int {
	return map[string]int{
		"OTEL_BSP_MAX_QUEUE_SIZE":        65536,
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": 4096,
	}
}

// ExportDelays are variables that make Codex export sooner, with their greatest
// values in milliseconds. A FrontendExec that fails exits without a last export,
// and by default loses its last second of logs, which has the cause, and five
// of spans. The other frontends need none, and are spared the wake-ups.
func (f Frontend) ExportDelays() map[string]int {
	if f != FrontendExec {
		return nil
	}
	return map[string]int{
		logDelay:                  2,
		"OTEL_BSP_SCHEDULE_DELAY": 200,
	}
}

// Environment is Codex's variables: those that it is started with, and over them those of the .env in its folder.
type Environment struct {
	variables map[string]variable
	dotenv    string
}

type variable struct {
	value    string
	inDotenv bool
}

// dotenvLine matches one line, since Codex skips those that it cannot read and takes the others.
var dotenvLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:'([^']*)'|"([^"]*)"|(\S*))[ \t]*(?:#.*)?\r?$`)

// dotenvReference differs from a shell's: without braces, Codex ends a name at an underscore.
var dotenvReference = regexp.MustCompile(`\$(?:\{\w*\}|[[:alnum:]]*)`)

// Environment returns that of a Codex that is started with the variables, given as NAME=VALUE.
func (c Config) Environment(started []string) Environment {
	env := Environment{map[string]variable{}, filepath.Join(c.Home, ".env")}
	for _, entry := range started {
		name, value, _ := strings.Cut(entry, "=")
		env.variables[name] = variable{value: value}
	}
	text, _ := codexhome.ReadFile(env.dotenv) // Codex goes on without it too.
	for _, line := range dotenvLine.FindAllStringSubmatch(string(text), -1) {
		expanded := dotenvReference.ReplaceAllStringFunc(line[3]+line[4], func(reference string) string {
			return env.variables[strings.Trim(reference, "${}")].value
		})
		env.variables[line[1]] = variable{value: line[2] + expanded, inDotenv: true}
	}
	return env
}

// entries returns the variables as NAME=VALUE.
func (env Environment) entries() (entries []string) {
	for name, v := range env.variables {
		entries = append(entries, name+"="+v.value)
	}
	return entries
}

// first returns the first of the variables that is set, and its name with its place.
func (env Environment) first(names ...string) (value, where string) {
	for _, name := range names {
		if v, set := env.variables[name]; set && v.inDotenv {
			return v.value, name + " in " + env.dotenv
		} else if set {
			return v.value, "the variable " + name
		}
	}
	return "", ""
}

// Obstacle says why an exporter would send nothing to its endpoint, if it would not.
func (env Environment) Obstacle(e Exporter) error {
	if e.Transport == HTTP && e.ClientCertificate && !strings.HasPrefix(e.Endpoint, "https:") {
		return fmt.Errorf("the exporter in %s has a client certificate, with which Codex sends only over HTTPS. "+
			"As an otlp-grpc exporter it would work", e.Source)
	}
	bundle, where := env.first("CODEX_CA_CERTIFICATE", "SSL_CERT_FILE")
	if e.Transport == HTTP && bundle != "" && !hasCertificate(bundle) {
		return fmt.Errorf("%s names no file of certificates, and Codex then exports nothing over HTTP. Remove it", where)
	}
	// Any value fails, and takes the other signal's exporter with it.
	if _, where := env.first(exporterPrefix+"COMPRESSION", Logs.Variable("COMPRESSION"), Traces.Variable("COMPRESSION")); where != "" {
		return fmt.Errorf("%s is set, with which Codex makes no exporter at all. Remove it", where)
	}
	return nil
}

func hasCertificate(path string) bool {
	text, _ := codexhome.ReadFile(path) // One that cannot be read has none.
	return strings.Contains(string(text), "CERTIFICATE-----")
}

// Overrides says if the .env replaces a variable that Codex is started with.
func (env Environment) Overrides(name string) error {
	if env.variables[name].inDotenv {
		return fmt.Errorf("%s sets %s. Remove it there", env.dotenv, name)
	}
	return nil
}

// HoldsLogs says if Codex would keep its logs back for longer than its default of a second.
func (env Environment) HoldsLogs() error {
	value, where := env.first(logDelay)
	if ms, _ := strconv.Atoi(value); ms > 1000 {
		return fmt.Errorf("%s keeps Codex's logs back for %d ms. Remove it", where, ms)
	}
	return nil
}

// ProxyError reports that exports to loopback would go to a proxy.
type ProxyError struct{ proxy, host, exceptions string }

func (e *ProxyError) Error() string {
	return fmt.Sprintf("Codex would send its exports over HTTP to %s, content and all. Add %s to %s", e.proxy, e.host, e.exceptions)
}

// Proxy returns a *ProxyError if the exporter's requests would go through one.
// Of two spellings Codex reads the upper case first.
func (env Environment) Proxy(e Exporter) error {
	endpoint, err := url.Parse(e.Endpoint)
	exceptions, where := env.first("NO_PROXY", "no_proxy")
	if e.Transport != HTTP || err != nil || isException(endpoint.Hostname(), exceptions) {
		return nil //nolint:nilerr // Nothing is sent to what is no URL.
	}
	// Only the .env reaches a Codex that the desktop starts.
	if !strings.HasSuffix(where, env.dotenv) {
		where = "NO_PROXY in " + env.dotenv
	}
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"} {
		if proxy, named := env.first(name); proxy != "" {
			return &ProxyError{"the proxy that " + named + " names", endpoint.Hostname(), where}
		}
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return &ProxyError{"the system's proxy, whenever there is one", endpoint.Hostname(), where}
	}
	return nil
}

// isException follows Codex, whose * matches no IP address.
func isException(host, list string) bool {
	address, _ := netip.ParseAddr(host)
	return slices.ContainsFunc(strings.Split(list, ","), func(entry string) bool {
		entry = strings.TrimSpace(entry)
		network, _ := netip.ParsePrefix(entry)
		matchesAnyName := entry == "*" && !address.IsValid()
		return entry == host || network.Contains(address) || matchesAnyName
	})
}

// ProxyExemption returns the variables, as NAME=VALUE, that add 127.0.0.1 to
// the hosts that this process's environment reaches without a proxy.
func ProxyExemption() []string {
	upper := cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))
	lower := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	exempt := func(list string) string { return strings.TrimPrefix(list+","+loopback, ",") }
	// curl and Python read the lower case first, and know * only by itself.
	if lower != "*" {
		lower = exempt(lower)
	}
	// The upper case is last, which wins where the system knows no case.
	return []string{"no_proxy=" + lower, "NO_PROXY=" + exempt(upper)}
}

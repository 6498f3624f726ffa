//go:build deploy

package deploy_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// object is the part of a Kubernetes object that the tests read.
type object struct {
	Kind     string
	Metadata struct{ Name, Namespace string }
	Data     map[string]string
	Spec     struct {
		Replicas int
		Selector map[string]any
		Template struct {
			Metadata struct{ Labels map[string]string }
			Spec     yaml.Node
		}
		Claims []struct{ Metadata struct{ Name string } } `yaml:"volumeClaimTemplates"`
	}
}

type podSpec struct {
	InitContainers []container `yaml:"initContainers"`
	Containers     []container
	Volumes        []volume
}

type volume struct {
	Name      string
	ConfigMap struct{ Name string } `yaml:"configMap"`
	Secret    struct {
		Name  string `yaml:"secretName"`
		Items []struct{ Key string }
	}
}

type container struct {
	Name          string
	RestartPolicy string `yaml:"restartPolicy"`
	Args          []string
	Env           []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	EnvFrom []struct {
		Secret struct{ Name string } `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Liveness struct {
		Get struct{ Path, Port string } `yaml:"httpGet"`
	} `yaml:"livenessProbe"`
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// secrets holds the keys and values of Secrets, by name.
type secrets map[string]map[string]string

// overlay is a rendered kustomize folder.
type overlay struct {
	text    string
	objects []object
}

// render builds a copy of the folder, so that nothing outside it can be in use.
func render(tb testing.TB, folder string) overlay {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, os.CopyFS(dir, os.DirFS(shipped(folder))))
	rendered := overlay{text: shell{}.run(tb, "kustomize", "build", dir) + "\n"}
	for decoder := yaml.NewDecoder(strings.NewReader(rendered.text)); ; {
		var next object
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return rendered
		}
		require.NoError(tb, err)
		rendered.objects = append(rendered.objects, next)
	}
}

func (o overlay) find(tb testing.TB, kind, name string) object {
	tb.Helper()
	i := slices.IndexFunc(o.objects, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	require.GreaterOrEqual(tb, i, 0, "no %s %s", kind, name)
	return o.objects[i]
}

func (o object) pod(tb testing.TB) (spec podSpec) {
	tb.Helper()
	require.NoError(tb, o.Spec.Template.Spec.Decode(&spec))
	return spec
}

// process is a container made ready to run with no kubelet: its volumes are
// folders under Dir, and its pod has a loopback address of its own, so that it
// keeps the ports of the manifest.
type process struct {
	collectortest.Server
	container
	ip string
}

func (p process) address(portName string) string {
	for _, port := range p.Ports {
		if port.Name == portName {
			return p.ip + ":" + port.Number
		}
	}
	return ""
}

func (p process) livenessURL() string {
	return "http://" + p.address(p.Liveness.Get.Port) + p.Liveness.Get.Path
}

// claimed returns the folder of the container's volume that outlives its pod.
func (p process) claimed(tb testing.TB, workload object) string {
	tb.Helper()
	for _, mount := range p.Mounts {
		for _, claim := range workload.Spec.Claims {
			if claim.Metadata.Name == mount.Name {
				return p.Dir + mount.Path
			}
		}
	}
	require.FailNow(tb, "no volume claim is mounted", p.Name)
	return ""
}

func loopbackIP() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250))
}

// prepare does a kubelet's work for one container. Each pair of edits is a
// text to replace in its files, with its replacement.
func (o overlay) prepare(tb testing.TB, workload object, c container, given secrets, edits ...string) process {
	tb.Helper()
	p := process{Server: collectortest.Server{Dir: tb.TempDir()}, container: c, ip: loopbackIP()}
	for _, mount := range c.Mounts {
		edits = append(edits, mount.Path+"/", p.Dir+mount.Path+"/")
	}
	relocate := strings.NewReplacer(edits...).Replace
	for _, mount := range c.Mounts {
		require.NoError(tb, os.MkdirAll(p.Dir+mount.Path, 0o700))
		for name, content := range o.files(tb, workload, mount.Name, given) {
			require.NoError(tb, os.WriteFile(filepath.Join(p.Dir, mount.Path, name), []byte(relocate(content)), 0o600))
		}
	}
	for _, arg := range c.Args {
		p.Server.Args = append(p.Server.Args, relocate(arg))
	}
	for _, source := range c.EnvFrom {
		require.Contains(tb, given, source.Secret.Name)
		for name, value := range given[source.Secret.Name] {
			p.Server.Env = append(p.Server.Env, name+"="+value)
		}
	}
	fields := map[string]string{"status.podIP": p.ip, "metadata.namespace": workload.Metadata.Namespace}
	var earlier []string
	for _, variable := range c.Env {
		value := strings.NewReplacer(earlier...).Replace(variable.Value) + fields[variable.From.Field.Path]
		earlier = append(earlier, "$("+variable.Name+")", value)
		p.Server.Env = append(p.Server.Env, variable.Name+"="+relocate(value))
	}
	return p
}

// files returns what a volume holds when its pod starts.
func (o overlay) files(tb testing.TB, workload object, name string, given secrets) map[string]string {
	tb.Helper()
	volumes := workload.pod(tb).Volumes
	i := slices.IndexFunc(volumes, func(v volume) bool { return v.Name == name })
	if i < 0 {
		return nil // a volume claim
	}
	if configMap := volumes[i].ConfigMap.Name; configMap != "" {
		return o.find(tb, "ConfigMap", configMap).Data
	}
	secret := volumes[i].Secret
	require.Contains(tb, given, secret.Name)
	if len(secret.Items) == 0 {
		return given[secret.Name]
	}
	files := map[string]string{}
	for _, item := range secret.Items {
		files[item.Key] = given[secret.Name][item.Key]
	}
	return files
}

// validate has the binary check a collector container's own arguments.
func (p process) validate(tb testing.TB) {
	tb.Helper()
	shell{dir: p.Dir, env: p.Server.Env}.run(tb, collectortest.Binary(tb), append([]string{"validate"}, p.Server.Args...)...)
}

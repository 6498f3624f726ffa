package filestorageextension

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var ownersID = component.MustNewIDWithName("otlp_http", "a/é")

const ownersFile = "connector_otlp_http_a~002F~00E9_traces"

func newExtension(t *testing.T, dir string, options ...func(*filestorage.Config)) storage.Extension {
	t.Helper()
	factory := NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory, config.CreateDirectory, config.Timeout = dir, true, 10*time.Millisecond
	for _, option := range options {
		option(config)
	}
	require.NoError(t, config.Validate())
	files, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(t, err)
	return files.(storage.Extension)
}

func tryOpen(t *testing.T, dir string, options ...func(*filestorage.Config)) (storage.Client, error) {
	t.Helper()
	return newExtension(t, dir, options...).GetClient(t.Context(), component.KindConnector, ownersID, "traces")
}

func open(t *testing.T, dir string, options ...func(*filestorage.Config)) storage.Client {
	t.Helper()
	client, err := tryOpen(t, dir, options...)
	require.NoError(t, err)
	return client
}

// keysIn opens the file, reads all of it, writes to it and closes it.
func keysIn(t *testing.T, dir string) (keys []string) {
	t.Helper()
	client := open(t, dir)
	require.NoError(t, client.(storage.Walker).Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
		keys = append(keys, key)
		return []*storage.Operation{storage.SetOperation(key, slices.Clone(value))}, nil
	}))
	require.NoError(t, client.Close(t.Context()))
	return keys
}

func TestAFileThatIsDeletedInUseIsWrittenAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	client := open(t, dir)
	require.NoError(t, client.Set(t.Context(), "before", nil))
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, client.Set(t.Context(), "between", nil))
	assert.FileExists(t, filepath.Join(dir, ownersFile))
	require.NoError(t, os.Remove(filepath.Join(dir, ownersFile)))
	require.NoError(t, client.Set(t.Context(), "between", nil))
	assert.FileExists(t, filepath.Join(dir, ownersFile))
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, client.Close(t.Context()))
	assert.Equal(t, []string{"before", "between"}, keysIn(t, dir))
}

func TestAFileThatAnotherCollectorHasOpenIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	client := open(t, dir)
	_, err := tryOpen(t, dir)
	require.ErrorContains(t, err, "another process has "+filepath.Join(dir, ownersFile)+" open")
	assert.NoFileExists(t, filepath.Join(dir, ownersFile+damagedSuffix))
	require.NoError(t, client.Close(t.Context()))
}

// versions returns the content of one file after each of several writes.
func versions(t *testing.T, random *rand.Rand) (contents [][]byte) {
	t.Helper()
	dir := t.TempDir()
	for n := range 12 {
		client := open(t, dir)
		var ops []*storage.Operation
		for range n * n {
			ops = append(ops, storage.DeleteOperation(fmt.Sprint(random.IntN(300))),
				storage.SetOperation(fmt.Sprint(random.IntN(300)), make([]byte, 1<<random.IntN(14))))
		}
		require.NoError(t, client.Batch(t.Context(), ops...))
		require.NoError(t, client.Close(t.Context()))
		content, err := os.ReadFile(filepath.Join(dir, ownersFile))
		require.NoError(t, err)
		contents = append(contents, content)
	}
	return contents
}

func isSetAside(t *testing.T, content []byte) bool {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ownersFile), content, 0o600))
	keys := keysIn(t, dir)
	kept, err := os.ReadFile(filepath.Join(dir, ownersFile+damagedSuffix))
	if err == nil {
		assert.True(t, slices.Equal(content, kept))
		assert.Empty(t, keys)
	}
	require.NoError(t, os.RemoveAll(dir))
	return err == nil
}

func TestOnlyADamagedFileIsSetAside(t *testing.T) {
	contents := versions(t, rand.New(rand.NewPCG(1, 2)))
	for n, content := range contents {
		assert.False(t, isSetAside(t, content), "version %d", n)
	}
	whole, page := contents[len(contents)-1], os.Getpagesize()
	for name, content := range map[string][]byte{
		"a few bytes":     whole[:10],
		"one page":        whole[:page],
		"cut short":       whole[:8*page],
		"all zeros":       make([]byte, len(whole)),
		"only meta pages": append(slices.Clone(whole[:2*page]), make([]byte, len(whole))...),
	} {
		assert.True(t, isSetAside(t, content), name)
	}
}

// A power cut leaves each sector as some write had it. A panic in bbolt would end the test program.
func TestEveryFileOpensAfterAPowerCut(t *testing.T) {
	const cuts = 100
	random, damaged := rand.New(rand.NewPCG(3, 4)), 0
	contents := versions(t, random)
	for range cuts {
		last := 1 + random.IntN(len(contents)-1)
		content, sector := slices.Clone(contents[last]), 512<<random.IntN(4)
		for range 1 + random.IntN(40) {
			older, at := contents[random.IntN(last)], sector*random.IntN(len(content)/sector)
			clear(content[at : at+sector])
			copy(content[at:at+sector], older[min(at, len(older)):])
		}
		if isSetAside(t, content) {
			damaged++
		}
	}
	assert.InDelta(t, cuts/2, damaged, cuts/2-1, "some cuts do damage, and some do not")
}

package agentspan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// goldenSample never changes once it is released. A field that it lacks is a change of format.
func goldenSample(t *testing.T, version int) (records map[string]json.RawMessage) {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("testdata/stored-v%d.json", version))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &records))
	return records
}

// noteFields notes for each field of each struct type whether any value has it set.
func noteFields(v reflect.Value, set map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			noteFields(v.Elem(), set)
		}
	case reflect.Slice:
		for i := range v.Len() {
			noteFields(v.Index(i), set)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if v.Type() != reflect.TypeFor[time.Time]() {
				name := v.Type().Name() + "." + field.Name
				set[name] = set[name] || !value.IsZero()
				noteFields(value, set)
			}
		}
	}
}

func TestTheGoldenSampleSetsEveryField(t *testing.T) {
	set := map[string]bool{}
	for key, text := range goldenSample(t, 5) {
		var r storedRecord
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		require.NoError(t, decoder.Decode(&r), key)
		noteFields(reflect.ValueOf(r), set)
	}
	for field, isSet := range set {
		assert.True(t, isSet, field)
	}
}

func TestEveryFieldOfTheGoldenSamplesSurvivesLoadingAndSaving(t *testing.T) {
	assertSurvives(t, goldenSample(t, 5), func(text []byte) []byte { return inCBOR(t, text) })
}

// inCBOR encodes a record of a golden sample as versions 4 and 5 store it.
func inCBOR(t *testing.T, text []byte) []byte {
	t.Helper()
	var r storedRecord
	require.NoError(t, json.Unmarshal(text, &r))
	value, err := encoder.Marshal(r)
	require.NoError(t, err)
	return value
}

func assertSurvives(t *testing.T, sample map[string]json.RawMessage, asStored func(text []byte) []byte) {
	t.Helper()
	var loader Loader
	for key, text := range sample {
		require.NoError(t, loader.Load(key, asStored(text)))
	}
	as := loader.Resume(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), Options{Stored: true, Content: true})
	as.tracker.update(as.watermark)
	for _, a := range as.agents {
		as.tracker.update(a)
		updateAll(as, a.turns)
		updateAll(as, a.prompts)
		updateAll(as, a.chats)
		updateAll(as, a.calls)
		updateAll(as, a.delegations)
	}
	updateAll(as, as.nodes.chunks)
	updateAll(as, as.tombstones.chunks)
	updateAll(as, as.forgotten.chunks)
	as.tracker.update(as.seeds["job"])
	require.NoError(t, as.Save(func(key string, value []byte) {
		var r storedRecord
		require.NoError(t, decoder.Unmarshal(value, &r))
		text, err := json.Marshal(r)
		require.NoError(t, err)
		assert.JSONEq(t, string(sample[key]), string(text))
		delete(sample, key)
	}))
	assert.Empty(t, sample)
}

func updateAll[R record](as *Assembler, records []R) {
	for _, r := range records {
		as.tracker.update(r)
	}
}

func TestARecordThatThisReleaseCannotHaveWrittenIsRejected(t *testing.T) {
	for key, text := range map[string]string{
		"turn/t":     `{"horizon":{"logs":1}}`,
		recordKey(0): `{"horizon":{"logs":1}}`,
		recordKey(1): `{}`,
		recordKey(2): `{"agent":{}}`,
		recordKey(3): `{"turn":{"state":"emitted","agent":"a"}}`,
		recordKey(4): `{"call":{"state":"confirmed"}}`,
		recordKey(5): `{"nodes":{"nodes":[{"kind":"request"}]}}`,
	} {
		value := inCBOR(t, []byte(text))
		require.Error(t, new(Loader).Load(key, value), text)
		require.Error(t, new(Loader).Load(recordKey(1), value[:len(value)-1]), text)
	}
}

func TestStoredContentDoesNotLeaveOnceContentIsTurnedOff(t *testing.T) {
	d, th := newDriver(true), newThread(0)
	result := th.result(0, event.FromSpan)
	result.Content.Output = "CANARY"
	d.add(append(th.begin(), result, event.Prompt{Agent: th.agent, At: at(5), Text: "CANARY"},
		event.TurnNote{Turn: th.turn, Agent: th.agent, Content: event.Content{Output: "CANARY"}})...)
	d.restart()
	d.wait(0)
	assert.NotContains(t, fmt.Sprintf("%s", d.disk), "CANARY")
	d.take(d.Finish(d.clock))
	require.Len(t, d.spans, 2)
	assert.NotContains(t, fmt.Sprint(d.spans), "CANARY")
}

package jsonlines

import (
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	limit       = 1 << 20
	firstRecord = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"a \"}]\" ë"}}`
	request     = firstRecord + `,{"flags":12,"x":true}]}]}]}`
)

func open(t *testing.T, text string) *Reader {
	t.Helper()
	decoded, err := Decode(strings.NewReader(text))
	require.NoError(t, err)
	return NewReader(decoded, limit)
}

func readAll(t *testing.T, r *Reader) (documents []Document) {
	t.Helper()
	for {
		document, err := r.Next()
		if errors.Is(err, io.EOF) {
			return documents
		}
		require.NoError(t, err)
		documents = append(documents, document)
	}
}

func TestARequestMayBeCutAtAnyByteAndCostsNoOther(t *testing.T) {
	for _, between := range []string{"", "\n", "\r\n"} {
		for cut := 1; cut < len(request); cut++ {
			documents := readAll(t, open(t, request+"\n"+request[:cut]+between+request+"\n"+request))
			require.Len(t, documents, 4, "%q at %d", between, cut)
			next := 2 + strings.Count(between, "\n")
			require.Equal(t, []Document{{Text: []byte(request), Line: next}, {Text: []byte(request), Line: next + 1}}, documents[2:])
			broken := documents[1]
			require.Equal(t, 2, broken.Line)
			require.Error(t, broken.Damage)
			require.Equal(t, cut >= len(requestHint), errors.Is(broken.Damage, ErrCut), "%q at %d", between, cut)
			require.Equal(t, cut >= len(firstRecord), strings.HasPrefix(string(broken.WholeRecords()), firstRecord))
		}
	}
}

func TestWholeRecordsEndBeforeTheOneThatIsCut(t *testing.T) {
	assert.JSONEq(t, firstRecord+"]}]}]}", string(Document{Text: []byte(firstRecord + `,{"flags":1`)}.WholeRecords()))
}

func TestLimitIsOnOneDocumentAndNotOnTheFile(t *testing.T) {
	fits := `"` + strings.Repeat("x", limit-10) + "\"\n"
	for _, tooLarge := range []string{`["0123456789",` + fits + "]", "[\n" + fits + "," + fits + "]"} {
		r := open(t, fits+fits+fits+tooLarge)
		for range 3 {
			_, err := r.Next()
			require.NoError(t, err)
		}
		document, err := r.Next()
		require.ErrorContains(t, err, "a JSON document is larger than the limit of 1 MiB")
		assert.Equal(t, 4, document.Line)
	}
}

func TestAFileThatGrowsIsResumedAfterItsLastWholeLine(t *testing.T) {
	const whole = "1\r\n\n[\n2\n]\n"
	r := open(t, whole+`{"a":`)
	require.Len(t, readAll(t, r), 3)
	at := r.Checkpoint()
	require.Equal(t, Checkpoint{int64(len(whole)), crc32.ChecksumIEEE([]byte(whole))}, at, "histories have stored these")

	grown := open(t, whole+`{"a":3}`)
	require.True(t, grown.Resume(at))
	assert.Equal(t, []Document{{Text: []byte(`{"a":3}`), Line: 6}}, readAll(t, grown))
	assert.False(t, open(t, strings.Replace(whole, "2", "4", 1)).Resume(at), "other text")
	assert.False(t, open(t, "1\r\n").Resume(at), "less text")
}

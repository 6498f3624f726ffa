package snapshot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type item struct {
	Name  string
	count int
}

type itemKey struct{ id [2]byte }

type shelf struct {
	items   []*item
	byKey   map[itemKey]*item
	empty   map[itemKey]item
	missing *item
	at      time.Time
	cache   func() `snapshot:"-"`
}

func newShelf() *shelf {
	first := &item{"not UTF-8: \xff", 3}
	return &shelf{
		items: []*item{first, {"second", -1}},
		byKey: map[itemKey]*item{{[2]byte{1, 2}}: first},
		empty: map[itemKey]item{},
		at:    time.Unix(1800000000, 123456789).UTC(),
	}
}

func TestAValueComesBackWithItsUnexportedFieldsAndSharedPointers(t *testing.T) {
	saved := newShelf()
	saved.cache = func() {}
	data, err := Save(saved)
	require.NoError(t, err)
	loaded, err := Load[shelf](data)
	require.NoError(t, err)
	assert.Equal(t, newShelf(), loaded)
	assert.Same(t, loaded.items[0], loaded.byKey[itemKey{[2]byte{1, 2}}])
}

func TestOtherTypesAndCutSnapshotsAreRefused(t *testing.T) {
	data, err := Save(newShelf())
	require.NoError(t, err)
	for length := range len(data) {
		_, err := Load[shelf](data[:length])
		require.Error(t, err, length)
	}

	data, err = Save(&item{"first", 3})
	require.NoError(t, err)
	type item struct {
		Name  string
		total int
	}
	_, err = Load[item](data)
	require.ErrorIs(t, err, ErrOtherTypes)

	_, err = Save(&struct{ value any }{item{"first", 3}})
	assert.ErrorContains(t, err, "cannot have")
}

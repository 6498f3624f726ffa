// Package snapshot saves a value with its unexported fields, so that another process of the same program can go on with it.
//
// It is for caches. A snapshot is read only into the types that wrote it, and any change to those makes it unreadable.
// So a field that is added can never be forgotten, and no format has to be kept.
//
// The parts of a value that have only exported fields are plain CBOR. Two pointers to any other part stay
// one. A field with the tag `snapshot:"-"` is left out. Interfaces, functions and recursive types are not supported.
package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"
)

// ErrOtherTypes reports a snapshot that another build of the program wrote.
var ErrOtherTypes = errors.New("the snapshot is of other types")

// Only invalid options fail. A folder's name need not be UTF-8.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode()
	decoding, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// Save returns a snapshot of the value.
func Save[T any](value *T) ([]byte, error) {
	w := writer{numbers: map[any]int{}}
	w.put(shapeOf(reflect.TypeFor[T]()).hash)
	w.write(reflect.ValueOf(value).Elem())
	return w.data.Bytes(), w.err
}

// Load returns the value that a snapshot was taken of. Its times are in UTC.
func Load[T any](data []byte) (*T, error) {
	r := reader{rest: data}
	var hash uint64
	r.take(&hash)
	if r.err == nil && hash != shapeOf(reflect.TypeFor[T]()).hash {
		return nil, ErrOtherTypes
	}
	value := new(T)
	r.read(reflect.ValueOf(value).Elem())
	if r.err != nil {
		return nil, r.err
	}
	return value, nil
}

// shape is what is worked out once for each type.
type shape struct {
	// plain means that CBOR alone keeps all of it.
	plain bool
	// fields are the indexes of those that are saved.
	fields []int
	hash   uint64
}

var shapes sync.Map

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{plain: true}
	description := xxhash.New()
	include := func(name string, part reflect.Type) {
		s.plain = s.plain && shapeOf(part).plain
		fmt.Fprint(description, name, shapeOf(part).hash)
	}
	fmt.Fprint(description, t)
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
	case kind == reflect.Struct:
		for i := range t.NumField() {
			field := t.Field(i)
			isSaved := field.Tag.Get("snapshot") != "-"
			s.plain = s.plain && isSaved && field.IsExported()
			if isSaved {
				s.fields = append(s.fields, i)
				include(field.Name, field.Type)
			}
		}
	case kind == reflect.Map:
		include("key", t.Key())
		include("value", t.Elem())
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Pointer:
		include("element", t.Elem())
	case kind == reflect.Interface:
		s.plain = false // CBOR would give back another type, so this makes it an error
	}
	s.hash = description.Sum64()
	shapes.Store(t, s)
	return s
}

// fieldOf can be read and set even if it is unexported. The struct must be addressable.
func fieldOf(v reflect.Value, index int) reflect.Value {
	field := v.Field(index)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// absent stands for the length of a nil slice or map, and for the number of a nil pointer.
const absent = -1

// writer keeps its first error.
type writer struct {
	data bytes.Buffer
	// numbers counts the pointers from 0, in the order in which they are met.
	numbers map[any]int
	err     error
}

func (w *writer) put(value any) {
	if w.err == nil {
		w.err = encoding.MarshalToBuffer(value, &w.data)
	}
}

func (w *writer) write(v reflect.Value) {
	switch s, kind := shapeOf(v.Type()), v.Kind(); {
	case s.plain:
		w.put(v.Addr().Interface())
	case kind == reflect.Struct:
		for _, index := range s.fields {
			w.write(fieldOf(v, index))
		}
	case kind != reflect.Slice && kind != reflect.Map && kind != reflect.Pointer:
		w.err = fmt.Errorf("a snapshot cannot have a %s", v.Type())
	case v.IsNil():
		w.put(absent)
	case kind == reflect.Slice:
		w.put(v.Len())
		for i := range v.Len() {
			w.write(v.Index(i))
		}
	case kind == reflect.Map:
		w.writeMap(v)
	default:
		w.writePointer(v)
	}
}

func (w *writer) writeMap(v reflect.Value) {
	w.put(v.Len())
	key := reflect.New(v.Type().Key()).Elem()
	value := reflect.New(v.Type().Elem()).Elem()
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		w.write(key)
		w.write(value)
	}
}

func (w *writer) writePointer(v reflect.Value) {
	if number, met := w.numbers[v.Interface()]; met {
		w.put(number)
		return
	}
	number := len(w.numbers)
	w.numbers[v.Interface()] = number
	w.put(number)
	w.write(v.Elem())
}

// reader keeps its first error, and then reads nothing.
type reader struct {
	rest     []byte
	pointers []reflect.Value
	err      error
}

func (r *reader) take(into any) {
	if r.err == nil {
		r.rest, r.err = decoding.UnmarshalFirst(r.rest, into)
	}
}

// takeNumber returns one up to a limit, or absent.
func (r *reader) takeNumber(limit int) int {
	var number int
	r.take(&number)
	if r.err == nil && (number < absent || number > limit) {
		r.err = io.ErrUnexpectedEOF
	}
	if r.err != nil {
		return absent
	}
	return number
}

// read fills in a zero value.
func (r *reader) read(v reflect.Value) {
	switch s, kind := shapeOf(v.Type()), v.Kind(); {
	case s.plain:
		r.take(v.Addr().Interface())
	case kind == reflect.Struct:
		for _, index := range s.fields {
			r.read(fieldOf(v, index))
		}
	case kind == reflect.Slice:
		r.readSlice(v)
	case kind == reflect.Map:
		r.readMap(v)
	default:
		r.readPointer(v)
	}
}

func (r *reader) readSlice(v reflect.Value) {
	length := r.takeNumber(len(r.rest))
	if length == absent {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), length, length))
	for i := range length {
		r.read(v.Index(i))
	}
}

func (r *reader) readMap(v reflect.Value) {
	length := r.takeNumber(len(r.rest))
	if length == absent {
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), length))
	key := reflect.New(v.Type().Key()).Elem()
	value := reflect.New(v.Type().Elem()).Elem()
	for range length {
		key.SetZero()
		value.SetZero()
		r.read(key)
		r.read(value)
		v.SetMapIndex(key, value)
	}
}

func (r *reader) readPointer(v reflect.Value) {
	switch number := r.takeNumber(len(r.pointers)); {
	case number == absent:
	case number == len(r.pointers):
		pointer := reflect.New(v.Type().Elem())
		r.pointers = append(r.pointers, pointer)
		v.Set(pointer)
		r.read(pointer.Elem())
	case r.pointers[number].Type() == v.Type():
		v.Set(r.pointers[number])
	default:
		r.err = ErrOtherTypes
	}
}

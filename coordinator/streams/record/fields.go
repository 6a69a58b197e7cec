package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// noTags ends a struct that has no tagged field.
const noTags = 0

// newValue starts with the version, which is 0 for all these records.
func newValue() []byte { return make([]byte, 2, 64) }

// A reader keeps the first failure inside a tagged field, which has a reader of its own.
type reader struct {
	kbin.Reader
	err error
}

func readValue[V any](src []byte, read func(*reader) V) (value V, err error) {
	r := &reader{Reader: kbin.Reader{Src: src}}
	if version := r.Int16(); version != 0 {
		return value, fmt.Errorf("record of version %d, and the newest known is 0", version)
	}
	value = read(r)
	return value, cmp.Or(r.Complete(), r.err)
}

// end reads the end of a struct, and calls read for each tagged field.
func (r *reader) end(read func(tag uint32, field *reader)) {
	tags := kmsg.ReadTags(&r.Reader)
	tags.Each(func(tag uint32, src []byte) {
		field := &reader{Reader: kbin.Reader{Src: src}}
		read(tag, field)
		r.err = cmp.Or(r.err, field.Complete(), field.err)
	})
}

func (r *reader) skipTags() { kmsg.SkipTags(&r.Reader) }

func (r *reader) optional() string {
	if s := r.CompactNullableString(); s != nil {
		return *s
	}
	return ""
}

func appendOptional(dst []byte, s string) []byte {
	if s == "" {
		return kbin.AppendCompactNullableString(dst, nil)
	}
	return kbin.AppendCompactString(dst, s)
}

func appendTags(dst []byte, tags kmsg.Tags) []byte {
	return tags.AppendEach(kbin.AppendUvarint(dst, uint32(tags.Len())))
}

func appendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(items))
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return dst
}

// readArray returns nil for an array that is empty or null.
func readArray[T any](r *reader, readItem func(*reader) T) (items []T) {
	for range r.CompactArrayLen() {
		items = append(items, readItem(r))
	}
	return items
}

// appendPairs writes a map in the order of its keys.
func appendPairs(dst []byte, pairs map[string]string) []byte {
	return appendArray(dst, slices.Sorted(maps.Keys(pairs)), func(dst []byte, key string) []byte {
		return append(kbin.AppendCompactString(kbin.AppendCompactString(dst, key), pairs[key]), noTags)
	})
}

func (r *reader) pairs() map[string]string {
	pairs := map[string]string{}
	for range r.CompactArrayLen() {
		key := r.CompactString()
		pairs[key] = r.CompactString()
		r.skipTags()
	}
	return pairs
}

package frame

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// tagBytesPerItem weighs a tag by its size too, since it may hold further tags.
const tagBytesPerItem = 32

type wireKind int8

const (
	fixedWire wireKind = iota
	textWire
	bytesWire
	arrayWire
	structWire
	optionalWire
)

// A layout says how to step over one value on the wire.
type layout struct {
	kind wireKind
	size int
	// parts are a struct's fields, or the one item of an array or an optional.
	parts []layout
}

// layouts holds each request's layout from its first use on.
type layouts struct{ byVersion sync.Map }

// items counts the array items and tags in the body of a request like blank, without
// allocating. kmsg allocates for each, and though one can be a byte long, its answer takes hundreds.
func (l *layouts) items(blank kmsg.Request, body []byte, limit int) (items int, wellFormed bool) {
	key := [2]int16{blank.Key(), blank.GetVersion()}
	stored, _ := l.byVersion.Load(key)
	found, ok := stored.(layout)
	if !ok {
		found = layoutOf(blank.Key(), blank.GetVersion())
		l.byVersion.Store(key, found)
	}
	c := counter{fields: fields{Reader: kbin.Reader{Src: body}, flexible: blank.IsFlexible()}, limit: limit}
	c.step(&found)
	return c.items, c.Ok()
}

type counter struct {
	fields
	items, limit int
}

func (c *counter) step(l *layout) {
	switch l.kind {
	case fixedWire:
		c.Span(l.size)
	case textWire:
		c.Span(max(0, c.textLength()))
	case bytesWire:
		c.Span(max(0, c.length()))
	case optionalWire:
		if c.Int8() != -1 {
			c.step(&l.parts[0])
		}
	case arrayWire:
		left := c.length()
		if left > len(c.Src) {
			c.decline()
			return
		}
		for c.items += max(0, left); left > 0 && c.going(); left-- {
			c.step(&l.parts[0])
		}
	case structWire:
		for i := range l.parts {
			c.step(&l.parts[i])
		}
		if c.flexible {
			c.stepOverTags()
		}
	}
}

func (c *counter) stepOverTags() {
	for left := c.Uvarint(); left > 0 && c.going(); left-- {
		c.Uvarint()
		c.items += 1 + len(c.Span(int(c.Uvarint())))/tagBytesPerItem
	}
}

func (c *counter) going() bool { return c.Ok() && c.items <= c.limit }

// layoutOf learns a layout from kmsg's encoder, which is all that says what fields a version has.
// It cannot see through the tagged arrays and nested structs of a few APIs that are not served.
func layoutOf(key, version int16) layout {
	req := kmsg.RequestForKey(key)
	req.SetVersion(version)
	return prober{req}.structure(reflect.ValueOf(req).Elem())
}

// A prober changes the values in a request, and watches its encoding.
type prober struct{ req kmsg.Request }

func (p prober) structure(v reflect.Value) layout {
	l := layout{kind: structWire}
	for described, field := range v.Fields() {
		// kmsg's own fields are not on the wire, and a struct within a struct is a tag.
		if field.Kind() == reflect.Struct || described.Name == "Version" && v.Addr().Interface() == p.req {
			continue
		}
		if part, inPlace := p.value(field); inPlace {
			l.parts = append(l.parts, part)
		}
	}
	return l
}

// value reports inPlace unless v is a tag, or not in this version.
func (p prober) value(v reflect.Value) (l layout, inPlace bool) {
	before := p.req.AppendTo(nil)
	l.kind = change(v)
	after := p.req.AppendTo(nil)
	if bytes.Equal(before, after) {
		return l, false
	}
	switch grown := len(after) - len(before); l.kind {
	case fixedWire:
		l.size = int(v.Type().Size())
		return l, grown == 0
	case arrayWire:
		l.parts = []layout{p.item(v.Index(0))}
	case optionalWire:
		l.parts = []layout{p.item(v.Elem())}
	default:
		return l, grown == 1
	}
	return l, true
}

func (p prober) item(v reflect.Value) layout {
	if v.Kind() == reflect.Struct {
		return p.structure(v)
	}
	l, _ := p.value(v)
	return l
}

// change gives a blank value another: a number differs, and all else gets one item or byte.
func change(v reflect.Value) wireKind {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString("a")
		return textWire
	case kind == reflect.Pointer:
		if v.Set(reflect.New(v.Type().Elem())); v.Elem().Kind() == reflect.Struct {
			return optionalWire
		}
		return change(v.Elem())
	case kind == reflect.Slice:
		if v.Set(reflect.MakeSlice(v.Type(), 1, 1)); v.Type().Elem().Kind() == reflect.Uint8 {
			return bytesWire
		}
		if item, ok := reflect.TypeAssert[interface{ Default() }](v.Index(0).Addr()); ok {
			item.Default()
		}
		return arrayWire
	case kind == reflect.Array:
		change(v.Index(0))
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(v.Int() ^ 1)
	case v.CanUint():
		v.SetUint(v.Uint() ^ 1)
	default:
		v.SetFloat(v.Float() + 1)
	}
	return fixedWire
}

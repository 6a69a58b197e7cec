package frame

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func decodedItems(v reflect.Value) (items int) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return decodedItems(v.Elem())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			items += decodedItems(field)
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		for i := range v.Len() {
			items += 1 + decodedItems(v.Index(i))
		}
	}
	return items
}

// fill gives every array three items and every text a few bytes.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("text")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				fill(field)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 3, 3))
		for i := range v.Len() {
			fill(v.Index(i))
		}
	default:
	}
}

func TestItemsAreCountedAsKmsgDecodesThem(t *testing.T) {
	for key, served := range everyVersion() {
		for version := range served.Max + 1 {
			sent, got := kmsg.RequestForKey(key), kmsg.RequestForKey(key)
			fill(reflect.ValueOf(sent).Elem())
			sent.SetVersion(version)
			got.SetVersion(version)
			body := sent.AppendTo(nil)
			c := counter{fields: fields{Reader: kbin.Reader{Src: body}, flexible: sent.IsFlexible()}, limit: clientItemsMax}
			c.step(new(layoutOf(key, version)))
			err := got.ReadFrom(body)
			if want := decodedItems(reflect.ValueOf(got)); err != nil || !c.Ok() || len(c.Src) > 0 || c.items < want || !sent.IsFlexible() && c.items != want {
				t.Errorf("%s v%d: counted %d items of %d, with %d bytes left (%v, %v)", kmsg.NameForKey(key), version, c.items, want, len(c.Src), c.Complete(), err)
			}
		}
	}
}

func TestLargeRequestsTakeTurnsAndLetUsualOnesBy(t *testing.T) {
	versions, buffers := everyVersion(), NewBuffers(Limits{ProduceBytesMax: 1})
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	decode := func(topics int) (*Decoder, error) {
		d := &Decoder{APIs: versions, Buffers: buffers}
		_, err := d.Decode(impatient, encode(&kmsg.MetadataRequest{Version: 9, Topics: make([]kmsg.MetadataRequestTopic, topics)}))
		return d, err
	}
	first, err := decode(clientItemsMax)
	_, usual := decode(modestItemsMax)
	_, second := decode(modestItemsMax + 1)
	first.Release()
	if _, after := decode(clientItemsMax); err != nil || usual != nil || !errors.Is(second, context.Canceled) || after != nil {
		t.Fatalf("first: %v, usual: %v, second: %v, after the first: %v", err, usual, second, after)
	}
}

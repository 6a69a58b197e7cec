package record

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func checkVersion(src []byte, newest int16) error {
	r := kbin.Reader{Src: src}
	if version := r.Int16(); version < 0 || version > newest {
		return fmt.Errorf("record of version %d, and the newest known is %d", version, newest)
	}
	return r.Complete()
}

// readValue runs read on what follows the version of a KIP-848 value.
func readValue(src []byte, read func(r *kbin.Reader) error) error {
	if err := checkVersion(src, 0); err != nil {
		return err
	}
	r := kbin.Reader{Src: src[2:]}
	if err := read(&r); err != nil {
		return err
	}
	return r.Complete()
}

func newValue() []byte { return make([]byte, 2, 64) }

// appendTag ends a struct, with field as its tag 0 unless that is nil.
func appendTag(dst, field []byte) []byte {
	if field == nil {
		return append(dst, 0)
	}
	return append(kbin.AppendUvarint(append(dst, 1, 0), uint32(len(field))), field...)
}

// readTag reads the end of a struct, and runs read on its tag 0 if that is there.
func readTag(r *kbin.Reader, read func(field *kbin.Reader)) (err error) {
	tags := kmsg.ReadTags(r)
	tags.Each(func(tag uint32, src []byte) {
		if tag == 0 {
			field := kbin.Reader{Src: src}
			read(&field)
			err = field.Complete()
		}
	})
	return err
}

func appendInt32s(dst []byte, values []int32) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(values))
	for _, v := range values {
		dst = kbin.AppendInt32(dst, v)
	}
	return dst
}

func readInt32s(r *kbin.Reader) []int32 {
	var values []int32
	for range r.CompactArrayLen() {
		values = append(values, r.Int32())
	}
	return values
}

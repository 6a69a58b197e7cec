package record

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// classicVersion is the one that Kafka writes, and so the one that lag monitors read.
const classicVersion = 3

// EncodeClassic returns the value of KindClassic.
func EncodeClassic(v kmsg.GroupMetadataValue) []byte {
	v.Version = classicVersion
	return v.AppendTo(nil)
}

// ReadClassic decodes the value of KindClassic.
func ReadClassic(src []byte) (v kmsg.GroupMetadataValue, err error) {
	if err = checkVersion(src, classicVersion); err == nil {
		err = v.ReadFrom(bytes.Clone(src))
	}
	return v, err
}

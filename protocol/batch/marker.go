package batch

import "encoding/binary"

// A Marker ends a producer's transaction in one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	CoordinatorEpoch int32
	Commit           bool
}

// A marker's key is a version and a type, its value a version and the coordinator's epoch.
const (
	markerKeySize   = 4
	markerValueSize = 6
	abortType       = 0
	commitType      = 1
)

// Batch returns the marker as a control batch.
func (m Marker) Batch(unixMilli int64) Batch {
	var key [markerKeySize]byte
	var value [markerValueSize]byte
	if m.Commit {
		binary.BigEndian.PutUint16(key[2:], commitType)
	}
	binary.BigEndian.PutUint32(value[2:], uint32(m.CoordinatorEpoch))
	var w Builder
	w.Add(unixMilli, key[:], value[:])
	b := w.Finish(&Producer{ID: m.ProducerID, Epoch: m.ProducerEpoch, BaseSequence: -1})
	b.setAttributes(transactionalBit | controlBit)
	return b.seal()
}

// Marker reads a control batch.
func (b Batch) Marker() (Marker, error) {
	c := cursor{data: b[HeaderSize:]}
	if !b.IsControl() || b.Codec() != Uncompressed || b.RecordCount() != 1 ||
		!c.next() || c.keySize < markerKeySize || c.valueSize < markerValueSize {
		return Marker{}, invalid("it holds no transaction marker")
	}
	kind := binary.BigEndian.Uint16(c.data[c.keyAt+2:])
	if kind != abortType && kind != commitType {
		return Marker{}, invalid("a control record of type %d", kind)
	}
	return Marker{
		ProducerID:       b.ProducerID(),
		ProducerEpoch:    b.ProducerEpoch(),
		CoordinatorEpoch: int32(binary.BigEndian.Uint32(c.data[c.valueAt+2:])),
		Commit:           kind == commitType,
	}, nil
}

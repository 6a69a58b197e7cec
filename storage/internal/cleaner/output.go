package cleaner

import (
	"errors"

	"sazava/protocol/batch"
	"sazava/storage/internal/segment"
)

// An output writes one group's staged segments: one, unless more survives than was guessed.
type output struct {
	pass    *Pass
	staged  []segment.Segment
	pending []byte
}

func (o *output) current() *segment.Segment { return &o.staged[len(o.staged)-1] }

func (o *output) begin(base int64) error {
	o.staged = append(o.staged, segment.At(o.pass.Files, o.pass.Dir, base, Stage))
	return o.current().Create()
}

func (o *output) add(b batch.Batch) error {
	topic, s := o.pass.Topic, o.current()
	if s.Size+int64(len(o.pending)) > 0 && !s.Fits(len(o.pending)+len(b), b.LastOffset(), topic.SegmentBytes, topic.SegmentIndexBytes) {
		if err := o.seal(); err != nil {
			return err
		}
		if err := o.begin(s.Next); err != nil {
			return err
		}
	}
	o.pending = append(o.pending, b...)
	if len(o.pending) < stepBytes {
		return nil
	}
	return o.flush()
}

func (o *output) flush() error {
	pending := o.pending
	o.pending = o.pending[:0]
	if err := o.pass.reserve(len(pending)); err != nil {
		return err
	}
	return o.current().Append(pending, o.pass.Topic.IndexIntervalBytes, false)
}

// seal makes the current segment whole and durable.
func (o *output) seal() error {
	if err := o.flush(); err != nil {
		return err
	}
	return errors.Join(o.current().Seal(), o.current().Sync())
}

// release closes the staged files, whose names have gone or are about to.
func (o *output) release() {
	for i := range o.staged {
		o.staged[i].Retire()
	}
	o.staged = nil
}

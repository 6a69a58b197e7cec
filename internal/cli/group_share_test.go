package cli

import (
	"errors"
	"io"
	"testing"
)

func TestAShareGroupIsReadAsAQueue(t *testing.T) {
	s := newShell(t, 1, "create.topics=jobs:1:1", "share.coordinator.state.topic.num.partitions=1")
	s.feed("a\nb\nc\nd\n", "produce jobs")
	s.prints("consume jobs --share workers -n 1", "a\n")
	s.prints("consume jobs --share workers -n 2", "b\nc\n")
	s.shows("group list", "workers share Empty 1")
	s.shows("group describe workers", "Share group workers is Empty, with 0 members and a lag of 1.", "jobs 0 3 1 0")

	if err := s.exec(t.Context(), nil, brokenPipe{}, "consume jobs --share workers -n 1"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing to a closed pipe gave %v", err)
	}
	s.prints("consume jobs --share workers -n 1", "d\n")

	s.shows("group reset workers --shift -2", "jobs 0 4 2")
	s.prints("group offsets export workers", "jobs,0,2\n")
	s.shows("group reset late --share --topic jobs --to 3", "jobs 0 - 3")
	s.prints("consume jobs --share late -n 1", "d\n")
	s.run("group offsets delete late --topic jobs")
	s.prints("consume jobs --share late --from 1 -n 1", "b\n")
	s.fails("", "consume jobs --group workers", "use --share")
	s.run("group delete late workers")
	s.fails("", "group describe workers", "not found")

	s.run("group reset readers --topic jobs --to start")
	s.fails("", "consume jobs --share readers", "not a share group")
	s.fails("", "consume absent --share workers", "absent")
}

type brokenPipe struct{}

func (brokenPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

package main

import "testing"

func TestTheHeapLeavesRoomForRequestBuffers(t *testing.T) {
	for containerMiB, wantMiB := range map[uint64]uint64{128: 44, 256: 99, 512: 278, 4096: 2787} {
		if got := heapLimit(containerMiB<<20) >> 20; got != wantMiB {
			t.Errorf("a container of %d MiB gives the heap %d, want %d", containerMiB, got, wantMiB)
		}
	}
}

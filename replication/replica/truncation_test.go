package replica

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// An epochLog holds each record's epoch. Two records of one epoch at one offset are the same record.
type epochLog []int32

func (l epochLog) EndOfEpoch(epoch int32) (int32, int64) {
	end := len(l)
	for end > 0 && l[end-1] > epoch {
		end--
	}
	if end == 0 {
		return epoch, 0
	}
	return l[end-1], int64(end)
}

func (l epochLog) last() int32 {
	if len(l) == 0 {
		return -1
	}
	return l[len(l)-1]
}

func TestFollowerCutsExactlyWhereItsLogForks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var logs [3]epochLog
		for epoch := range rapid.Int32Range(1, 12).Draw(t, "elections") {
			leader := &logs[rapid.IntRange(0, 2).Draw(t, "leader")]
			*leader = append(*leader, slices.Repeat(epochLog{epoch}, rapid.IntRange(0, 4).Draw(t, "appends"))...)
			for i := range logs {
				if follower := &logs[i]; follower != leader && rapid.Bool().Draw(t, "reachable") {
					reconcile(t, *leader, follower)
					*follower = slices.Clone((*leader)[:rapid.IntRange(len(*follower), len(*leader)).Draw(t, "fetched")])
				}
			}
		}
	})
}

func reconcile(t *rapid.T, leader epochLog, follower *epochLog) {
	shared := 0
	for shared < min(len(leader), len(*follower)) && leader[shared] == (*follower)[shared] {
		shared++
	}
	for {
		end := int64(len(*follower))
		fork, diverges, err := Locate(leader, 0, int64(len(leader)), follower.last(), end)
		if err != nil {
			t.Fatalf("%v following %v: %v", *follower, leader, err)
		}
		if !diverges {
			break
		}
		cut := Cut(*follower, end, fork)
		if cut == end {
			t.Fatalf("%v following %v makes no progress", *follower, leader)
		}
		*follower = (*follower)[:cut]
	}
	if len(*follower) != shared {
		t.Fatalf("kept %v of a log that shares %d records with %v", *follower, shared, leader)
	}
}

package tier

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"sazava/internal/metadata"
)

const (
	logSuffix   = ".log"
	indexSuffix = ".index"
	// startPrefix sorts after every segment's key.
	startPrefix = "start-"
)

// A Segment is one copy. It has no pointer, so that a million cost the collector nothing.
type Segment struct {
	Base, End int64
	// Time is the highest timestamp. If no record has one, it is the time of the local file, negated.
	Time int64
	ID   uint64
	Size uint32
	// Epoch is that of the last record, and Copier that of the leader which made the copy.
	Epoch, Copier int32
}

// name begins with End, so that a listing can start at an offset.
func (s Segment) name() string {
	return fmt.Sprintf("%020d_%d_%d_%d_%d_%d_%016x", s.End, s.Epoch, s.Base, s.Size, s.Time, s.Copier, s.ID)
}

func (s Segment) newestMs() int64 { return max(s.Time, -s.Time) }

// parseSegment is the inverse of name.
func parseSegment(name string) (s Segment, ok bool) {
	fields := strings.Split(name, "_")
	if len(fields) != 7 {
		return s, false
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(fields[i], 10, 64) // a field that is no number gives another name
		return n
	}
	s = Segment{End: number(0), Epoch: int32(number(1)), Base: number(2), Size: uint32(number(3)), Time: number(4), Copier: int32(number(5))}
	s.ID, _ = strconv.ParseUint(fields[6], 16, 64)
	return s, s.Base < s.End && s.name() == name
}

// endingAbove is the name after which a listing has the copies that end above offset.
func endingAbove(offset int64) string { return fmt.Sprintf("%020d", offset+1) }

// A startMark is an empty object. It says that the leader of an epoch may have deleted the copies below an offset.
type startMark struct {
	offset int64
	epoch  int32
}

func (m startMark) name() string { return fmt.Sprintf("%s%020d_%d", startPrefix, m.offset, m.epoch) }

func parseStartMark(name string) (m startMark, ok bool) {
	offset, epoch, _ := strings.Cut(strings.TrimPrefix(name, startPrefix), "_")
	m.offset, _ = strconv.ParseInt(offset, 10, 64) // a field that is no number gives another name
	wide, _ := strconv.ParseInt(epoch, 10, 32)
	m.epoch = int32(wide)
	return m, m.name() == name
}

// topicFolder is relative to the key prefix. The id keeps apart the topics that have had one name.
func topicFolder(clusterID, name string, id metadata.TopicID) string {
	return url.PathEscape(clusterID) + "/" + name + "-" + id.String() + "/"
}

func partitionFolder(topicFolder string, partition int32) string {
	return topicFolder + strconv.Itoa(int(partition)) + "/"
}

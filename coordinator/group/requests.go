package group

import (
	"slices"
	"time"

	"sazava/internal/metadata"
)

// A Client is the sender of a request, as a group's description shows it.
type Client struct {
	ID, Host string
	// Principal is empty while ACLs are off.
	Principal string
}

// An Identity is who a request claims to be within its group.
type Identity struct {
	MemberID   string
	InstanceID *string
	// Epoch is a classic generation or a member epoch, and negative for an outsider.
	Epoch int32
}

// An Offset is a group's position in one partition.
type Offset struct {
	metadata.TopicPartition
	TopicID     metadata.TopicID
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	// CommittedAt is zero unless the client chose the time (OffsetCommit v1).
	CommittedAt time.Time
	// Err is the partition's outcome. The coordinator passes over an Offset that comes with one.
	Err error
}

// A Commit stores offsets.
type Commit struct {
	Group string
	Identity
	// KnowsMemberEpochs is set if the client understands the errors of KIP-848.
	KnowsMemberEpochs bool
	// Retention is nil unless the client chose one (OffsetCommit v2 to v4).
	Retention *time.Duration
	Offsets   []Offset
	// Connection is when the connection of a TxnOffsetCommit was opened.
	Connection time.Time
}

// A Fetch reads offsets.
type Fetch struct {
	Group string
	// Member is nil unless a member of a consumer group asks.
	Member *Identity
	// RequireStable refuses to show an offset that an open transaction may replace.
	RequireStable bool
	// All asks for every offset of the group, in place of Offsets.
	All     bool
	Offsets []Offset
}

// NoOffset is the position of a group that has never committed.
func NoOffset(tp metadata.TopicPartition, id metadata.TopicID) Offset {
	return Offset{TopicPartition: tp, TopicID: id, Offset: -1, LeaderEpoch: -1}
}

// At returns o with a position as a commit gives it.
func (o Offset) At(offset int64, leaderEpoch int32, text *string) Offset {
	o.Offset, o.LeaderEpoch = offset, leaderEpoch
	if text != nil {
		o.Metadata = *text
	}
	return o
}

// AnyValid reports whether one of offsets has no error.
func AnyValid(offsets []Offset) bool {
	return slices.ContainsFunc(offsets, func(o Offset) bool { return o.Err == nil })
}

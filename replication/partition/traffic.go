package partition

import (
	"sync/atomic"
)

type traffic struct{ recordsIn, bytesIn, bytesOut, bytesReplicated atomic.Int64 }

// CountSent counts records that a reply carries.
func (p *Partition) CountSent(to *Reader, bytes int) {
	if to.IsFollower() {
		p.traffic.bytesReplicated.Add(int64(bytes))
	} else {
		p.traffic.bytesOut.Add(int64(bytes))
	}
}

// TakeTraffic returns what the replica has carried since the last call.
func (p *Partition) TakeTraffic() Traffic {
	t := &p.traffic
	return Traffic{
		RecordsIn: t.recordsIn.Swap(0), BytesIn: t.bytesIn.Swap(0),
		BytesOut: t.bytesOut.Swap(0), BytesReplicated: t.bytesReplicated.Swap(0),
	}
}

// Traffic is what a replica has carried.
type Traffic struct {
	// RecordsIn and BytesIn count appends as the leader.
	RecordsIn, BytesIn int64
	// BytesOut went to consumers, and BytesReplicated to followers.
	BytesOut, BytesReplicated int64
}

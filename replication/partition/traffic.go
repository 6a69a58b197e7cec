package partition

import (
	"sync/atomic"

	"sazava/internal/replicatypes"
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
func (p *Partition) TakeTraffic() replicatypes.Traffic {
	t := &p.traffic
	return replicatypes.Traffic{
		RecordsIn: t.recordsIn.Swap(0), BytesIn: t.bytesIn.Swap(0),
		BytesOut: t.bytesOut.Swap(0), BytesReplicated: t.bytesReplicated.Swap(0),
	}
}

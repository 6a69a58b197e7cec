package transition

import (
	"slices"

	"sazava/internal/metadata"
)

func (d *draft) full(id int32) bool { return d.IsFull(d.Image.Broker(id)) }

// relieveFull takes full replicas out of the lead and the ISR if a ready member has room. They have
// lost nothing, so they leave as a broker that stops does. While none has room they all stay, since
// they still serve reads and nothing is appended that they could lack.
func (d *draft) relieveFull() {
	d.Full = except(d.Full, func(id int32) bool { return !slices.Contains(d.Replicas, id) })
	if d.Leader == metadata.NoLeader || !slices.ContainsFunc(d.ISR, d.full) {
		return
	}
	withRoom := except(d.ISR, d.full)
	successor, ok := d.firstUsable(withRoom)
	if !ok {
		return
	}
	d.setISR(withRoom)
	if d.Leader == metadata.NoLeader {
		d.lead(successor, metadata.CleanElection)
	}
}

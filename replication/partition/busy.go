package partition

import "time"

// DiskBusySince returns when a leader's unfinished write or sync began, or zero. It does not wait for either.
func (p *Partition) DiskBusySince() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.DiskBusySince()
}

package replication

import (
	"time"
)

// DamageWaiting describes each replica that holds damaged records which could not be mended yet.
func (m *Manager) DamageWaiting() []string { return m.mender.Waiting() }

// ObserveSetAside describes, for a while, the last damaged records of which no replica had a copy.
func (m *Manager) ObserveSetAside(now time.Time) string { return m.mender.ObserveLoss(now) }

// DamageCounts returns how many damaged stretches of logs were mended, and how many set aside.
func (m *Manager) DamageCounts() (mended, setAside int64) { return m.mender.Counts() }

package group

import (
	"time"

	"github.com/rs/zerolog"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// This file has what a Kind in another package takes from its Machine.

// Now is the time of the operation under way, or of the one whose records are being replayed.
func (m *Machine) Now() time.Time { return m.now }

// IsLoaded is false while the log is replayed from its start, when no timer may be set.
func (m *Machine) IsLoaded() bool { return m.loaded }

// Settings returns the broker's as they are now.
func (m *Machine) Settings() *settings.Coordinator { return m.options.Settings() }

// Image returns the latest that the coordinator has applied.
func (m *Machine) Image() *metadata.Image { return m.options.Image() }

// Logger is the coordinator's.
func (m *Machine) Logger() *zerolog.Logger { return &m.options.Logger }

// SetTimerIfAbsent is SetTimer, but leaves alone a timer that is running.
func (m *Machine) SetTimerIfAbsent(t Timer, after time.Duration) {
	m.timers.SetIfAbsent(t, m.now.Add(after))
}

// CancelTimer does nothing to a timer that is not running.
func (m *Machine) CancelTimer(t Timer) { m.timers.Cancel(t) }

// Admit returns POLICY_VIOLATION if there is no memory for the groups to grow by that much.
func (m *Machine) Admit(growth shard.Usage) error { return m.account.Admit(growth, m.now) }

package group

import (
	"time"

	"github.com/rs/zerolog"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

func (m *Machine) Now() time.Time                  { return m.now }
func (m *Machine) IsLoaded() bool                  { return m.loaded }
func (m *Machine) Settings() *settings.Coordinator { return m.options.Settings() }
func (m *Machine) Image() *metadata.Image          { return m.options.Image() }
func (m *Machine) Logger() *zerolog.Logger         { return &m.options.Logger }
func (m *Machine) SetTimerIfAbsent(t Timer, after time.Duration) {
	m.timers.SetIfAbsent(t, m.now.Add(after))
}
func (m *Machine) CancelTimer(t Timer)                     { m.timers.Cancel(t) }
func (m *Machine) AfterCommit(call func(error))            { m.afterCommit(call) }
func (m *Machine) RetryIfRefused(t Timer)                  { m.retryIfRefused(t) }
func (m *Machine) LogRemoval(group, member, reason string) { m.logRemoval(group, member, reason) }
func (m *Machine) Admit(growth shard.Usage) error          { return m.account.Admit(growth, m.now) }
func (m *Machine) Recount(id string)                       { m.count(id) }

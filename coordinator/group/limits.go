package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

const (
	// groupsMax is for one shard.
	groupsMax = 100_000
	// membersMax holds whatever the settings say. It counts those who were only given an id, too.
	membersMax = 20_000
)

// checkRoomForGroup refuses only a group that does not exist yet.
func (m *Machine) checkRoomForGroup(id string) error {
	if len(m.groups) >= groupsMax && m.groups[id] == nil {
		return m.account.AtCount(kafkaerr.New(kerr.PolicyViolation, "this partition of the offsets topic has %d groups, which is the limit", groupsMax), m.now)
	}
	return nil
}

package group

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/internal/kafkaerr"
)

var (
	errNotCoordinator error = kerr.NotCoordinator
	errRebalancing    error = kerr.RebalanceInProgress
)

func errNoGroup(id string) error {
	return kafkaerr.New(kerr.GroupIDNotFound, "there is no group %q", id)
}

func errNoMember(group, member string) error {
	return kafkaerr.New(kerr.UnknownMemberID, "group %q has no member %q", group, member)
}

// MembershipError gives a failed write of a group's members the code that clients expect.
func MembershipError(err error) error {
	if errors.Is(err, shard.ErrTooLarge) {
		return kafkaerr.New(kerr.UnknownServerError, "the group's state exceeds max.message.bytes of its topic: %w", err)
	}
	return err
}

// checkGroupID refuses an id that no group with members can have.
func checkGroupID(id string) error {
	if id == "" || len(id) > record.TextMax {
		return kafkaerr.New(kerr.InvalidGroupID, "a group id must have 1 to %d bytes", record.TextMax)
	}
	return nil
}

// checkTexts refuses what would not fit a record, or the reply to an older client.
func checkTexts(texts ...string) error {
	for _, text := range texts {
		if len(text) > record.TextMax {
			return kafkaerr.New(kerr.InvalidRequest, "a name of %d bytes is longer than the limit of %d", len(text), record.TextMax)
		}
	}
	return nil
}

func errOtherKind(id string) error {
	return kafkaerr.New(kerr.GroupIDNotFound, "group %q is of another kind", id)
}

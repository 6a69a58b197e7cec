package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// DefaultIterations is Kafka's default, and the least that it takes.
const DefaultIterations = 4096

// ParseMechanism reads the name of a SCRAM mechanism.
func ParseMechanism(name string) (kadm.ScramMechanism, error) {
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		if strings.EqualFold(name, mechanism.String()) {
			return mechanism, nil
		}
	}
	return 0, fmt.Errorf("%q is not SCRAM-SHA-256 or SCRAM-SHA-512", name)
}

// Users describes those of the SCRAM users that exist, or with no name, all.
func (c *Client) Users(ctx context.Context, names ...string) ([]kadm.DescribedUserSCRAM, error) {
	described, err := c.Admin.DescribeUserSCRAMs(ctx, names...)
	users := slices.DeleteFunc(described.Sorted(), func(u kadm.DescribedUserSCRAM) bool { return errors.Is(u.Err, kerr.ResourceNotFound) })
	for _, user := range users {
		slices.SortFunc(user.CredInfos, func(a, b kadm.CredInfo) int { return cmp.Compare(a.Mechanism, b.Mechanism) })
		err = cmp.Or(err, Explained(user.Err, user.ErrMessage))
	}
	return users, err
}

// AlterUser sends each change by itself: Kafka refuses a request that names a user twice.
func (c *Client) AlterUser(ctx context.Context, remove []kadm.DeleteSCRAM, set []kadm.UpsertSCRAM) error {
	alter := func(remove []kadm.DeleteSCRAM, set []kadm.UpsertSCRAM) error {
		altered, err := c.Admin.AlterUserSCRAMs(ctx, remove, set)
		for _, user := range altered {
			err = cmp.Or(err, Explained(user.Err, user.ErrMessage))
		}
		return err
	}
	for one := range slices.Chunk(set, 1) {
		if err := alter(nil, one); err != nil {
			return err
		}
	}
	for one := range slices.Chunk(remove, 1) {
		if err := alter(one, nil); err != nil {
			return err
		}
	}
	return nil
}

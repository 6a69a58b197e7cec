package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
)

// allGroups is kafka-groups, which lists groups of every kind.
func allGroups(ctx context.Context, r *run) error {
	properties := r.connection()
	r.Bool("list", false, "list groups")
	kind := r.String("group-type", "", "only groups of this `type`: classic, consumer, share or streams")
	protocol := r.String("protocol", "", "only groups of this protocol `type`")
	r.Bool("consumer", false, "only consumer groups, of either protocol")
	r.Bool("share", false, "only share groups")
	r.Bool("streams", false, "only streams groups")
	if err := r.parse("List groups of all kinds."); err != nil {
		return err
	}
	_, err := r.oneOf("action", "list")
	if err := cmp.Or(err, r.excludes("consumer", "group-type", "protocol", "share", "streams"),
		r.excludes("share", "group-type", "protocol", "streams"), r.excludes("streams", "group-type", "protocol")); err != nil {
		return err
	}
	wanted := strings.ToLower(strings.Join(append(r.given("share", "streams"), *kind), ""))
	if (wanted != "" || r.Changed("group-type")) && !slices.Contains([]string{"classic", "consumer", "share", "streams"}, wanted) {
		return errors.New("--group-type must be classic, consumer, share or streams")
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		listed, err := c.Admin.ListGroups(ctx)
		if err != nil {
			return err
		}
		groups := slices.DeleteFunc(listed.Sorted(), func(g kadm.ListedGroup) bool {
			return wanted != "" && !strings.EqualFold(g.GroupType, wanted) || r.Changed("protocol") && g.ProtocolType != *protocol ||
				r.Changed("consumer") && g.ProtocolType != "consumer" && g.ProtocolType != ""
		})
		width := widest(20, groups, func(g kadm.ListedGroup) string { return g.Group })
		r.printf("%-[1]*[2]s %-[1]*[3]s %-[1]*[4]s\n", width, "GROUP", "TYPE", "PROTOCOL")
		for _, g := range groups {
			r.printf("%-[1]*[2]s %-[1]*[3]s %-[1]*[4]s \n", width, g.Group, camelCase(strings.ToUpper(cmp.Or(g.GroupType, "classic"))), g.ProtocolType)
		}
		return nil
	})
}

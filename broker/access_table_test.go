package broker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/api"
	"sazava/internal/security/acl"
)

// A trial is a probe by a user who has all of its rights, or lacks one, or has none.
type trial struct {
	probe
	held []acl.Right
	// lacked is the first right that the user does not have, or 0.
	lacked acl.Right
}

func (x trial) user() string {
	parts := []string{"user"}
	for _, r := range x.held {
		parts = append(parts, fmt.Sprintf("%s.%s", r.Resource(), r.Operation()))
	}
	return strings.Join(parts, "-")
}

// trials fails for a row of the API table that has no probe of its own rights.
func trials(t *testing.T) (all []trial) {
	rows := map[kmsg.Key]api.Need{}
	for _, row := range api.Routes() {
		rows[row.Key] = row.Need
		if !row.Need.BeforeAuthentication && !slices.ContainsFunc(probes(), func(p probe) bool { return p.key == row.Key && p.rights == nil }) {
			t.Errorf("%s has no probe", row.Key.Name())
		}
		open := []kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate}
		if row.Need.BeforeAuthentication != slices.Contains(open, row.Key) || len(row.Need.Rights) == 0 && !slices.Contains(append(open, kmsg.DescribeCluster), row.Key) {
			t.Errorf("%s is unguarded", row.Key.Name())
		}
	}
	for _, p := range probes() {
		if p.rights == nil {
			p.rights = rows[p.key].Rights
		}
		if len(p.rights) > 1 {
			all = append(all, trial{p, nil, p.rights[0]})
		}
		for i, lacked := range p.rights {
			all = append(all, trial{p, slices.Delete(slices.Clone(p.rights), i, i+1), lacked})
		}
		all = append(all, trial{p, p.rights, 0})
	}
	return all
}

func usersOf(all []trial) (users []string, acls []kmsg.CreateACLsRequestCreation) {
	held := map[string][]acl.Right{}
	for _, x := range all {
		held[x.user()] = x.held
	}
	for user, rights := range held {
		for _, r := range rights {
			acls = append(acls, allowing(user, r, secret))
		}
	}
	return slices.Sorted(maps.Keys(held)), acls
}

func TestEveryAPIIsGuardedAsItsRowSays(t *testing.T) {
	all := trials(t)
	users, acls := usersOf(all)
	b := startBroker(t, guardedSettings(users...)...)
	admin := connectAs(t, b, "admin")
	addACLs(t, admin, acls...)
	id := makeSecrets(t, admin)

	for _, p := range probes() {
		if resp, err := connectAs(t, b, "").Request(testContext(t), p.build(t, id)); err == nil {
			t.Errorf("%s is answered before authentication: %s", p.key.Name(), asJSON(resp))
		}
	}
	for _, x := range all {
		if x.key == kmsg.ShareAcknowledge { // it needs a session
			wantErrors(t, send(t, admin, &kmsg.ShareFetchRequest{Version: 2, GroupID: new(secret + "-queue"), MemberID: new("stranger")}))
		}
		resp, err := connectAs(t, b, x.user()).Request(testContext(t), x.build(t, id))
		must(t, err)
		if fault := x.judge(resp); fault != "" {
			t.Errorf("%s v%d {%s} by %s %s: %s", x.key.Name(), x.version, x.request, x.user(), fault, asJSON(resp))
		}
	}
}

func (x trial) judge(resp kmsg.Response) (fault string) {
	refusals := map[kmsg.ACLResourceType]*kerr.Error{
		kmsg.ACLResourceTypeTopic: kerr.TopicAuthorizationFailed, kmsg.ACLResourceTypeGroup: kerr.GroupAuthorizationFailed,
		kmsg.ACLResourceTypeCluster: kerr.ClusterAuthorizationFailed, kmsg.ACLResourceTypeTransactionalId: kerr.TransactionalIDAuthorizationFailed,
	}
	errs, shown, want := errorsIn(resp), strings.Contains(asJSON(resp), secret), refusals[x.lacked.Resource()]
	// Where either of two rights will do, Kafka has one error for lacking both.
	switch {
	case x.lacked == acl.TopicWrite && x.key == kmsg.InitProducerID:
		want = kerr.ClusterAuthorizationFailed
	case slices.Contains([]kmsg.Key{kmsg.Fetch, kmsg.OffsetForLeaderEpoch, kmsg.CreateTopics, kmsg.DeleteTopics}, x.key):
		want = kerr.TopicAuthorizationFailed
	}
	switch {
	case x.lists:
		if len(errs) > 0 || shown != (x.lacked == 0) {
			return "lists the wrong things"
		}
	case x.lacked == 0:
		if slices.ContainsFunc(errs, func(err *kerr.Error) bool { return strings.HasSuffix(err.Message, "AUTHORIZATION_FAILED") }) {
			return "is refused"
		}
	case !slices.Equal(errs, []*kerr.Error{want}):
		return "is not refused with " + want.Message
	case shown && !strings.Contains(x.request, secret):
		return "reveals a name"
	}
	return ""
}

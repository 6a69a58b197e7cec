package api

import (
	"slices"
	"strings"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/replication/fetch"
)

// rememberedTopicsMax bounds what one connection remembers. Further topics are judged each time.
const rememberedTopicsMax = 1024

// A topicAccess is a connection's access to records. A new one takes its place
// when the ACLs or the principal change. It is nil while ACLs are off.
type topicAccess struct {
	access
	topics map[string]acl.Operations
}

func (c *connection) topicAccess() *topicAccess {
	policy := c.server.Authorizer.policy.Load()
	if policy != nil && (c.decided == nil || c.decided.policy != policy || c.decided.who.Principal != c.call.Principal) {
		c.decided = &topicAccess{c.server.access(c.call), map[string]acl.Operations{}}
	}
	return c.decided
}

func (t *topicAccess) checkTopic(r acl.Right, topic string) error {
	if t == nil {
		return nil
	}
	allowed, known := t.topics[topic]
	if !known {
		allowed = t.allowed(r.Resource(), topic)
		if len(t.topics) < rememberedTopicsMax && metadata.ValidateTopicName(topic) == nil {
			t.topics[strings.Clone(topic)] = allowed
		}
	}
	if !allowed.Has(r.Operation()) {
		return t.deny(r, topic)
	}
	return nil
}

// admitTransaction refuses all writes, and returns false, if they belong to a transaction that is not the caller's.
func (t *topicAccess) admitTransaction(id string, writes []write) bool {
	if t == nil || !slices.ContainsFunc(writes, isTransactional) {
		return true
	}
	err := t.check(acl.TransactionWrite, id)
	if err != nil {
		for i := range writes {
			writes[i].err, writes[i].replica = err, nil
		}
	}
	return err == nil
}

func isTransactional(w write) bool {
	header, ok := headerOf(w.records)
	return ok && header.IsTransactional()
}

// MayFetch is asked once for each partition of a fetch session.
func (t *topicAccess) MayFetch(topic string, follower bool) bool {
	if follower {
		return t.checkCluster(acl.ClusterAction) == nil
	}
	return t.checkTopic(acl.TopicRead, topic) == nil
}

func (c *connection) fetchAccess() fetch.Access {
	if t := c.topicAccess(); t != nil {
		return t
	}
	return nil
}

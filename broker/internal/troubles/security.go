package troubles

import (
	"cmp"
	"time"

	"sazava/internal/security"
)

func (n *Node) observeTokenKeys(now time.Time) (detail string) {
	for _, bound := range n.Static.Listeners {
		for _, mechanism := range n.Logins.Listeners[bound.Name].Mechanisms {
			detail = cmp.Or(detail, mechanism.Trouble(now))
		}
	}
	return detail
}

// Certificates yields when each of the node's certificates ends, by listener. The link to etcd counts as one.
func (n *Node) Certificates(yield func(string, time.Time) bool) {
	all := map[string]*security.TLS{"http": n.HTTPS.Load()}
	for name, listener := range n.Logins.Listeners {
		all[name] = listener.TLS
	}
	if etcd := n.Etcd.Load(); etcd != nil {
		all["etcd"] = etcd.TLS()
	}
	for name, own := range all {
		if own != nil && !own.Expiry().IsZero() && !yield(name, own.Expiry()) {
			return
		}
	}
}

func (n *Node) observeExpiredCertificates(now time.Time) string {
	var expired []string
	for name, end := range n.Certificates {
		if now.After(end) {
			expired = append(expired, name+" since "+end.Format(time.RFC3339))
		}
	}
	return someOf(expired)
}

package troubles

import (
	"cmp"
	"time"

	"sazava/internal/security"
)

func (n *Node) observeExpiredCertificates(now time.Time) string {
	var expired []string
	check := func(name string, own *security.TLS) {
		if own == nil {
			return
		}
		if end := own.Expiry(); !end.IsZero() && now.After(end) {
			expired = append(expired, name+" since "+end.Format(time.RFC3339))
		}
	}
	for name, listener := range n.Logins.Listeners {
		check(name, listener.TLS)
	}
	if etcd := n.Etcd.Load(); etcd != nil {
		check("the link to etcd", etcd.TLS())
	}
	return someOf(expired)
}

func (n *Node) observeTokenKeys(now time.Time) (detail string) {
	for _, bound := range n.Static.Listeners {
		for _, mechanism := range n.Logins.Listeners[bound.Name].Mechanisms {
			detail = cmp.Or(detail, mechanism.Trouble(now))
		}
	}
	return detail
}

package broker

import (
	"cmp"
	"time"

	"sazava/internal/security"
)

func (b *Broker) observeExpiredCertificates(now time.Time) string {
	var expired []string
	check := func(name string, own *security.TLS) {
		if own == nil {
			return
		}
		if end := own.Expiry(); !end.IsZero() && now.After(end) {
			expired = append(expired, name+" since "+end.Format(time.RFC3339))
		}
	}
	for name, listener := range b.authentication.listeners {
		check(name, listener.TLS)
	}
	if etcd := b.monitor.etcd.Load(); etcd != nil {
		check("the link to etcd", etcd.TLS())
	}
	return someOf(expired)
}

func (b *Broker) observeTokenKeys(now time.Time) (detail string) {
	for _, bound := range b.static.Listeners {
		for _, mechanism := range b.authentication.listeners[bound.Name].Mechanisms {
			detail = cmp.Or(detail, mechanism.Trouble(now))
		}
	}
	return detail
}

package quota

import "sazava/internal/metadata"

// A limit is one quota as it binds one client.
type limit struct {
	// rate is in bytes, or seconds of work, a second. It is 0 for no quota.
	rate float64
	// account is shared by the clients that share the quota. Where the ledger
	// has no room for it they use fallback, as do all whom the same entity binds.
	account, fallback account
}

// Limits are the quotas that bind a client. The zero Limits are none.
type Limits [kinds]limit

// Has reports whether there is a quota of the kind.
func (l *Limits) Has(kind Kind) bool { return l[kind].rate > 0 }

// Any reports whether there is a quota at all.
func (l *Limits) Any() bool { return l.Has(ProducedBytes) || l.Has(FetchedBytes) || l.Has(RequestTime) }

// Find returns, for each kind, the quota of the most specific entity that has one.
func Find(quotas metadata.Entries, user, clientID string) Limits {
	var limits Limits
	for _, userPart := range candidates(user) {
		for _, clientPart := range candidates(clientID) {
			entity := Entity{userPart, clientPart}
			values := quotas.Get(entity.Key()).Values
			if len(values) == 0 {
				continue
			}
			// A default gives each user or client id a quota of its own.
			sharers := Entity{userPart.naming(user), clientPart.naming(clientID)}
			for kind := range kinds {
				if !limits.Has(kind) {
					limits[kind] = limit{perSecond(kind, values), accountOf(kind, "", sharers), accountOf(kind, "all", entity)}
				}
			}
		}
	}
	return limits
}

// candidates are in Kafka's order of precedence.
func candidates(name string) []Part { return []Part{{true, name}, {Present: true}, {}} }

func (p Part) naming(name string) Part {
	if p.Present {
		p.Name = name
	}
	return p
}

func perSecond(kind Kind, values map[string]string) float64 {
	value := ParseValue(values[kind.Key()])
	if kind == RequestTime {
		return value / 100
	}
	return value
}

package discovery

import (
	"cmp"
	"slices"
	"time"

	"sazava/internal/settings"
)

const (
	// firstGeneratedID is ZooKeeper-era Kafka's too.
	firstGeneratedID = 1001
	// returnWait is how long a broker with a generated id is expected back. A container that is made anew gets another id.
	returnWait = 5 * time.Second
)

// An entry is what a broker has said of itself, in the znode that has its id.
type entry struct {
	Host        string `json:"host"`
	Port        int32  `json:"port"`
	Established bool   `json:"established"`
	Generated   bool   `json:"generated"`
	// Plaintext is the address of a listener for tools, if it has one.
	Plaintext string `json:"plaintext,omitempty"`

	id int32
	// created orders the entries, and live is set while the broker has a session.
	created int64
	live    bool
}

// candidates returns self and the brokers that run or may hold data, the oldest first.
func candidates(self settings.Voter, entries []entry, waited time.Duration) (voters []settings.Voter) {
	taken := map[string]bool{self.Address(): true}
	voter := func(e entry) settings.Voter { return settings.Voter{ID: e.id, Host: e.Host, Port: e.Port} }
	for _, e := range entries {
		taken[voter(e).Address()] = taken[voter(e).Address()] || e.live
	}
	for _, e := range slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return cmp.Compare(a.created, b.created) }) {
		// Another container may have come to the address of one that is down, and must not answer for it.
		absent := voter(e)
		if taken[absent.Address()] {
			absent.Port = 1
		}
		switch {
		case e.id == self.ID:
			voters = append(voters, self)
		case e.live:
			voters = append(voters, voter(e))
		case e.Established && (!e.Generated || waited < returnWait):
			voters = append(voters, absent)
		}
	}
	if !slices.Contains(voters, self) {
		voters = append(voters, self)
	}
	return voters
}

func nextID(entries []entry) int32 {
	id := int32(firstGeneratedID)
	for _, e := range entries {
		id = max(id, e.id+1)
	}
	return id
}

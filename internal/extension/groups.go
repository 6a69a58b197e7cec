package extension

import "time"

// A GroupHistory is what a coordinator has seen of a group's members. Its times are by that broker's clock.
type GroupHistory struct {
	Now time.Time `json:"now"`
	// Since is the time from which no change is missing.
	Since   time.Time      `json:"since"`
	Members []Member       `json:"members"`
	Changes []MemberChange `json:"changes"`
}

// A Member is one consumer.
type Member struct {
	ID       string `json:"id"`
	Instance string `json:"instance"`
	Client   string `json:"client"`
	Host     string `json:"host"`
	// Heard is the time of its last heartbeat, or zero if that is not known.
	Heard time.Time `json:"heard,omitzero"`
	// Asked is set for a member that has sent nothing since it asked to join. Heard is then when it was answered.
	Asked   time.Time     `json:"asked,omitzero"`
	Session time.Duration `json:"session"`
	// Away is set for a static member that has said that it will be back.
	Away bool `json:"away,omitempty"`
}

// A MemberChange is a member's coming or going.
type MemberChange struct {
	Member
	At    time.Time `json:"at"`
	Cause Cause     `json:"cause"`
	// Said is the client's own reason, if it gave one.
	Said string `json:"said,omitempty"`
}

// A Cause completes a sentence about a member.
type Cause string

// The causes.
const (
	Joined   Cause = "joined"
	Left     Cause = "left"
	Replaced Cause = "was replaced by a new run of its instance, without having left"
	TimedOut Cause = "timed out"
	TooSlow  Cause = "was removed for holding up a rebalance"
	Removed  Cause = "was removed by an operator"
)

package etcdnode

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sazava/internal/settings"
)

func TestNextMove(t *testing.T) {
	voters := []string{"a:1", "b:1", "c:1"}
	self := status{Process: "me", NodeID: 1, Voters: voters}
	empty := &status{Process: "x", NodeID: 2, Voters: voters}
	founder := &status{Process: "x", NodeID: 2, Voters: voters, Member: 5}
	stranded := &status{Process: "y", NodeID: 3, Voters: voters, Established: true}
	led := &status{Process: "y", NodeID: 3, Voters: voters, HasLeader: true}
	for name, test := range map[string]struct {
		b, c    *status
		want    move
		refusal string
	}{
		"alone":                           {want: awaitMajority},
		"a majority is empty":             {b: empty, want: found},
		"another has begun to found":      {b: founder, want: found},
		"an empty majority and a veteran": {b: empty, c: stranded, want: awaitLeader},
		"a cluster runs":                  {b: empty, c: led, want: join},
		"other voters":                    {b: &status{NodeID: 2, Voters: voters[:2]}, refusal: `the voters "a:1,b:1"`},
		"the same id":                     {b: &status{NodeID: 1, Voters: voters}, refusal: "node.id 1 is in use"},
	} {
		got, err := nextMove(self, []answer{{"a:1", &self}, {"b:1", test.b}, {"c:1", test.c}})
		if got != test.want || !says(err, test.refusal) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestOwnAddress(t *testing.T) {
	self, other, twin := &status{Process: "me", NodeID: 1}, &status{Process: "x", NodeID: 2}, &status{Process: "x", NodeID: 1}
	withIDs := []settings.Voter{{ID: 1, Host: "a", Port: 1}, {ID: 2, Host: "b", Port: 1}}
	without := []settings.Voter{{ID: -1, Host: "a", Port: 1}, {ID: -1, Host: "b", Port: 1}}
	for name, test := range map[string]struct {
		voters        []settings.Voter
		a, b          *status
		want, refusal string
	}{
		"where it is listed":    {voters: withIDs, a: self, want: "a:1"},
		"by its answer":         {voters: without, b: self, want: "b:1"},
		"not reached yet":       {voters: withIDs, b: other},
		"in another's place":    {voters: withIDs, b: self, refusal: `listens at "b:1"`},
		"its place is taken":    {voters: withIDs, a: twin, refusal: "node.id 1 is in use"},
		"all places are others": {voters: without, a: other, b: other, refusal: "process.roles=broker"},
	} {
		got, err := ownAddress(*self, test.voters, []answer{{"a:1", test.a}, {"b:1", test.b}})
		if got != test.want || !says(err, test.refusal) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func says(err error, text string) bool {
	if err == nil || text == "" {
		return err == nil && text == ""
	}
	return strings.Contains(err.Error(), text)
}

func TestMembersTidyInTurns(t *testing.T) {
	var order []int
	for period := range 7 {
		for rank := -1; rank < 3; rank++ {
			if hasTurn(time.Unix(0, 0).Add(time.Duration(period)*tidyEvery), rank, 3) {
				order = append(order, period, rank)
			}
		}
	}
	if want := []int{0, 0, 2, 1, 4, 2, 6, 0}; !slices.Equal(order, want) {
		t.Errorf("periods and ranks: %v, want %v", order, want)
	}
}

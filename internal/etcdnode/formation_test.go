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
	last := &status{Process: "y", NodeID: 3, Voters: voters}
	holding := func(h holdings) *status { return &status{Process: "z", NodeID: 4, Voters: voters, holdings: h} }
	stranded := &status{Process: "y", NodeID: 3, Voters: voters, Established: true}
	led := &status{Process: "y", NodeID: 3, Voters: voters, HasLeader: true}
	for name, test := range map[string]struct {
		b, c    *status
		want    move
		refusal string
	}{
		"alone":                           {want: awaitAll},
		"a majority is empty":             {b: empty, want: awaitAll},
		"all are empty":                   {b: empty, c: last, want: found},
		"another has logs":                {b: empty, c: holding(holdings{HasData: true}), want: awaitBackup},
		"another has a backup":            {b: empty, c: holding(holdings{HasData: true, Seed: []int64{0, 9}}), want: awaitFounder},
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
	self, other := &status{Process: "me", NodeID: 1}, &status{Process: "x", NodeID: 2}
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
		"all places are others": {voters: without, a: other, b: other},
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

func TestTheNewestBackupFounds(t *testing.T) {
	seeded := func(process string, id int32, seed ...int64) *status {
		return &status{Process: process, NodeID: id, holdings: holdings{Seed: seed}}
	}
	answers := []answer{{"a:1", seeded("a", 1, 1, 90)}, {"b:1", seeded("b", 2, 2, 50)}, {"c:1", seeded("c", 3, 2, 50)}}
	var moves []move
	for _, a := range answers {
		next, err := nextMove(*a.status, answers)
		check(t, err)
		moves = append(moves, next)
	}
	if want := []move{awaitFounder, found, awaitFounder}; !slices.Equal(moves, want) {
		t.Errorf("the moves are %v, want %v", moves, want)
	}
}

func TestWhoGetsAVote(t *testing.T) {
	for c, want := range map[candidacy]bool{
		{wanted: true}: true, {}: false, {wanted: true, removed: true}: false, {stored: true, removed: true}: true,
		{discovered: true, voters: 2}: true, {discovered: true, wanted: true, voters: 3}: false, {discovered: true, stored: true, voters: 3}: true,
	} {
		if c.votes() != want {
			t.Errorf("%+v: want %v", c, want)
		}
	}
}

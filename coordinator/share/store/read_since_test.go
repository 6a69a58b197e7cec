package store

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/state"
)

func TestAnotherBrokerLearnsSinceWhenAStateWasRead(t *testing.T) {
	for _, since := range []int64{0, 1_700_000_000_000} {
		calls, received := []Call{{API: kmsg.ReadShareGroupState}}, new(kmsg.ReadShareGroupStateResponse)
		sent := responseTo(requestOf(calls), calls, []Answer{{State: state.Partition{ReadSince: since}}})
		if err := received.ReadFrom(sent.AppendTo(nil)); err != nil {
			t.Fatal(err)
		}
		if got := answersOf(received)[0].State.ReadSince; got != since {
			t.Errorf("got %d, not %d", got, since)
		}
	}
}

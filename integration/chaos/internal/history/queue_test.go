package history

import "testing"

func TestAShareGroupsPromises(t *testing.T) {
	about := func(call Call, outcome Outcome) []Event {
		return []Event{{Call: call, Outcome: outcome, Group: "q", Partition: in(), ID: ID{"w", 0}}}
	}
	written, delivered, inFlight := write(0, OK, 0), about(Deliver, OK), about(Deliver, OK)
	inFlight[0].Asked = 1
	for name, c := range map[string]struct {
		steps [][]Event
		want  Kind
	}{
		"accepted":                     {[][]Event{written, delivered, about(Accept, OK)}, ""},
		"dead-lettered":                {[][]Event{written, delivered, about(DeadLetter, OK)}, ""},
		"again after a doubtful one":   {[][]Event{written, delivered, about(Accept, Unknown), delivered}, ""},
		"in a fetch that came earlier": {[][]Event{written, delivered, about(Accept, OK), inFlight}, ""},
		"again after a confirmed one":  {[][]Event{written, delivered, about(Accept, OK), delivered}, Redelivered},
		"never delivered":              {[][]Event{written}, Lost},
		"given up in silence":          {[][]Event{written, delivered, about(Accept, Failed)}, Lost},
	} {
		got := checkerOf(c.steps).Drained(in().Topic)
		if len(got) != min(len(c.want), 1) || len(got) > 0 && got[0].Kind != c.want {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}

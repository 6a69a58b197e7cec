package schemas

import "testing"

func TestTheLedgerFindsEachBrokenPromise(t *testing.T) {
	a, gone := version{"s", 1, 1, "a"}, version{doomed, 1, 2, "b"}
	for name, c := range map[string]struct {
		acknowledged, served []version
		broken               bool
	}{
		"all there, and one never acknowledged": {[]version{a, a, gone}, []version{a, {"s", 2, 3, "c"}}, false},
		"lost":                                  {[]version{a}, nil, true},
		"under another version":                 {[]version{a}, []version{{"s", 2, 1, "a"}}, true},
		"an id acknowledged twice":              {[]version{gone, {doomed, 1, 2, "c"}}, nil, true},
		"a deleted id served again":             {[]version{gone}, []version{{"s", 1, 2, "c"}}, true},
	} {
		var l ledger
		for _, v := range c.acknowledged {
			l.acknowledge(v)
		}
		if l.audit(c.served); (l.broken != nil) != c.broken {
			t.Errorf("%s: got %v", name, l.broken)
		}
	}
}

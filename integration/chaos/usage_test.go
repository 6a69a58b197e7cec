package main

import "testing"

func TestFlatTellsLeaksFromNoise(t *testing.T) {
	for name, tc := range map[string]struct {
		perFault sample
		leaks    bool
	}{
		"nothing":     {},
		"memory":      {sample{megabytes: 0.1}, true},
		"a goroutine": {sample{goroutines: 1}, true},
		"a file":      {sample{files: 1}, true},
	} {
		var samples []sample
		for i := range 180 {
			n, spike := float64(i), 0.0
			if i%4 == 3 {
				spike = n
			}
			samples = append(samples, sample{50 + spike + n*tc.perFault.megabytes, 200 + spike + n*tc.perFault.goroutines, 80 + spike + n*tc.perFault.files, n})
		}
		if _, _, err := flat(samples); (err != nil) != tc.leaks {
			t.Errorf("leaking %s gave %v", name, err)
		}
	}
	if _, _, err := flat(make([]sample, 3)); err == nil {
		t.Error("three samples were enough")
	}
}

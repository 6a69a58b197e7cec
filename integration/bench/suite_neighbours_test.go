package main

import "testing"

func TestNeighbourMayRaiseLatencyByTheCPUItAdds(t *testing.T) {
	for cpu, want := range map[float64]float64{11: 15, 26: 0, 41: -15} {
		var s samples
		for round := range 1 + countedSamples {
			s.record(noNeighbour+neighbourP50, []float64{9, 3, 4, 3}[round])
			s.record(behindNeighbour+neighbourP50, []float64{1, 6, 5, 7}[round])
			s.record(noNeighbour+neighbourCPU, 1)
			s.record(behindNeighbour+neighbourCPU, cpu)
		}
		s.recordExcess(behindNeighbour)
		if got := s.figure(behindNeighbour + neighbourExcess); got != want {
			t.Errorf("at %g%% of a core: got %g, want %g", cpu, got, want)
		}
	}
}

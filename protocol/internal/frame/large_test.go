package frame

import (
	"testing"
	"time"
)

func TestASlowClientIsBorneUntilOthersWait(t *testing.T) {
	for _, c := range []struct {
		name                      string
		received                  int
		sinceStart, sinceLastByte time.Duration
		alone, contended          bool
	}{
		{"just begun", 0, 900 * time.Millisecond, 900 * time.Millisecond, true, true},
		{"a long, fast frame", 50 << 20, time.Minute, 0, true, true},
		{"a slow link", 100 << 10, 5 * time.Second, 0, true, false},
		{"a lost packet", 1 << 20, 3 * time.Second, 3 * time.Second, true, true},
		{"a pause that is not earned", 64 << 10, 2 * time.Second, 2 * time.Second, true, false},
		{"a stall", 2 << 20, 11 * time.Second, stallTimeout, false, false},
		{"a trickle", 100, 11 * time.Second, 0, false, false},
	} {
		alone, contended := requiredPace(false).kept(c.received, c.sinceStart, c.sinceLastByte), requiredPace(true).kept(c.received, c.sinceStart, c.sinceLastByte)
		if alone != c.alone || contended != c.contended {
			t.Errorf("%s: borne alone %v, and while others wait %v", c.name, alone, contended)
		}
	}
}

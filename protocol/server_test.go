package protocol

import (
	"testing"
	"time"
)

func TestStrangersCannotFloodTheLog(t *testing.T) {
	for name, perAddress := range map[string]int{"bad frames": 100, "refused connections": 0} {
		s, began := startServer(t, answerEmpty, func(o *Options) { o.Limits.PerAddress, o.PeerListener = perAddress, "OTHER" }), time.Now()
		for range 100 {
			c := s.connect(t)
			if perAddress > 0 {
				c.send([]byte("GET / HTTP/1.1\r\n\r\n"))
			}
			c.awaitClose()
		}
		if lines, seconds := len(s.warnings()), int(time.Since(began)/time.Second)+1; lines == 0 || lines > 20*seconds {
			t.Errorf("%s: %d warnings in %d s", name, lines, seconds)
		}
	}
}

package tier

import (
	"io"
	"sync"
	"time"
)

// pauseMax is long, since what a store has sent ahead is lost with the stream.
const pauseMax = 20 * time.Second

// A streamKey names the byte of an object that a stream gives next.
type streamKey struct {
	object   string
	position int64
}

// A stream is the body of one request for a part of an object.
type stream struct {
	streamKey
	body io.ReadCloser
	end  int64
	// lasting is set if it reaches past the download that opened it.
	lasting  bool
	pausedAt time.Time
}

func (s *stream) Read(into []byte) (int, error) {
	n, err := s.body.Read(into)
	s.position += int64(n)
	return n, err
}

// streams keeps requests open between a reader's downloads, so that a copy that is read in order
// takes one request. Stores charge for each, and some read far more than the range that is asked for.
type streams struct {
	tier *Tier

	mu     sync.Mutex
	paused map[streamKey]*stream
	// lasting counts those that are paused or being read. Each holds a connection and its buffers.
	lasting int32
}

// open returns a stream that reaches end. While there is room for a lasting one, it asks for all up to limit.
func (p *streams) open(at streamKey, end, limit int64) (*stream, error) {
	s := p.resume(at)
	if s != nil {
		return s, nil
	}
	p.closeIdle()
	s = &stream{streamKey: at, end: end}
	p.mu.Lock()
	if limit > end && p.lasting < p.tier.Settings().Readers {
		p.lasting++
		s.lasting, s.end = true, limit
	}
	p.mu.Unlock()
	body, err := p.tier.Bucket.Get(p.tier.life, at.object, at.position, s.end-at.position)
	if err != nil {
		p.forget(s)
		return nil, err
	}
	s.body = body
	return s, nil
}

func (p *streams) resume(at streamKey) *stream {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.paused[at]
	delete(p.paused, at)
	return s
}

// pause keeps a stream for the download that goes on where it stands, or else closes it.
func (p *streams) pause(s *stream) {
	p.mu.Lock()
	kept := s.position < s.end && p.paused[s.streamKey] == nil
	if kept {
		s.pausedAt, p.paused[s.streamKey] = p.tier.Now(), s
	}
	p.mu.Unlock()
	if !kept {
		p.close(s)
	}
}

func (p *streams) close(s *stream) {
	_ = s.body.Close() // All that was read has been checked.
	p.forget(s)
}

func (p *streams) forget(s *stream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.lasting {
		p.lasting--
	}
}

// closeIdle gives up on the readers that have not come back.
func (p *streams) closeIdle() {
	var idle []*stream
	p.mu.Lock()
	for at, s := range p.paused {
		if p.tier.Now().Sub(s.pausedAt).Abs() >= pauseMax {
			idle = append(idle, s)
			delete(p.paused, at)
		}
	}
	p.mu.Unlock()
	for _, s := range idle {
		p.close(s)
	}
}

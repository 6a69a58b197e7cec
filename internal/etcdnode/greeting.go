package etcdnode

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// A node that has something to prove opens each connection to a voter with the
// greeting. The voter answers with its terms. TLS and SASL follow as those say,
// and then its verdict. After that the connection carries HTTP or gRPC.
const (
	// No HTTP request or TLS handshake starts with this first byte.
	greeting        = "\x00sazava login 1\r\n\r\n"
	messageBytesMax = 64 << 10
	saslStepsMax    = 4
	loginTimeout    = 10 * time.Second
)

// errAsksNothing is how a port with no gate answers the greeting: as a bad HTTP request.
var errAsksNothing = errors.New("the voter asks for no login")

// terms say what a port asks for.
type terms struct {
	// Listener is the one whose login it is.
	Listener   string   `json:"listener,omitempty"`
	StartTLS   bool     `json:"startTls,omitempty"`
	Mechanisms []string `json:"mechanisms,omitempty"`
}

// An attempt is one SASL message of the caller's.
type attempt struct {
	Mechanism string `json:"mechanism"`
	Data      []byte `json:"data"`
}

// A verdict that neither admits nor refuses asks for another attempt.
type verdict struct {
	Challenge []byte `json:"challenge,omitempty"`
	Admitted  bool   `json:"admitted,omitempty"`
	Refusal   string `json:"refusal,omitempty"`
}

type message interface{ terms | attempt | verdict }

func send[M message](to io.Writer, m M) error {
	text, err := json.Marshal(m)
	if err == nil {
		_, err = to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...))
	}
	return err
}

// receive reads nothing beyond the message.
func receive[M message](from io.Reader) (m M, err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		return m, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	switch {
	case string(prefix[:]) == "HTTP":
		return m, errAsksNothing
	case size > messageBytesMax:
		return m, fmt.Errorf("a login message has %d bytes, and the limit is %d", size, messageBytesMax)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(from, text); err != nil {
		return m, err
	}
	return m, json.Unmarshal(text, &m)
}

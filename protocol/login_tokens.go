package protocol

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/sasl"
	"sazava/internal/wake"
	"sazava/protocol/internal/frame"
)

// tokens carries a mechanism's messages: in bare frames after the first version
// of the handshake, and in SaslAuthenticate after the second.
type tokens struct {
	*connection
	bare bool
	last frame.Request
}

func (t *tokens) receive(ctx context.Context) (message []byte, err error) {
	if t.bare {
		return t.frames.NextSmall(t.security.RequestBytesMax)
	}
	t.last, err = t.nextSmall(ctx, kmsg.SASLAuthenticate)
	if req, ok := t.last.Body.(*kmsg.SASLAuthenticateRequest); ok {
		message = req.SASLAuthBytes
	}
	return message, err
}

func (t *tokens) send(resp *kmsg.SASLAuthenticateResponse) error {
	if t.bare {
		return t.replies.out.Bare(resp.SASLAuthBytes)
	}
	resp.Version = t.last.Body.GetVersion()
	return t.answerNow(t.last.CorrelationID, resp)
}

// refuse answers before the connection closes, or the client would suspect the network and try again.
func (t *tokens) refuse(ctx context.Context, step sasl.Step) {
	if wake.Sleep(ctx, t.security.FailureDelay) != nil {
		return
	}
	if step.Challenge != nil {
		if t.send(&kmsg.SASLAuthenticateResponse{SASLAuthBytes: step.Challenge}) != nil {
			return
		}
		if _, err := t.receive(ctx); err != nil {
			return
		}
	}
	if !t.bare { // a bare frame would read as success
		_ = t.send(&kmsg.SASLAuthenticateResponse{ErrorCode: kerr.SaslAuthenticationFailed.Code, ErrorMessage: &step.Refusal.Public})
	}
}

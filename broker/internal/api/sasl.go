package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

// A login is part of setting a connection up, which protocol does. These answer
// what is left: a listener that has no SASL, and a message outside a login.

func (*Server) saslHandshake(context.Context, *protocol.Call, *kmsg.SASLHandshakeRequest) *kmsg.SASLHandshakeResponse {
	return &kmsg.SASLHandshakeResponse{ErrorCode: kerr.IllegalSaslState.Code}
}

func (*Server) saslAuthenticate(context.Context, *protocol.Call, *kmsg.SASLAuthenticateRequest) *kmsg.SASLAuthenticateResponse {
	return &kmsg.SASLAuthenticateResponse{ErrorCode: kerr.IllegalSaslState.Code, ErrorMessage: new("No SASL login is under way")}
}

package api

import (
	"bytes"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/settings"
	"sazava/protocol"
)

func TestDenialsAreLoggedAtABoundedRate(t *testing.T) {
	var log bytes.Buffer
	s := authorizing(t, &settings.Server{Access: settings.Access{Authorizer: true}}, zerolog.New(&log))
	for range 1000 {
		_ = s.access(&protocol.Call{Principal: "User:eve"}).check(acl.TopicRead, "a\nb")
	}
	if lines := strings.Count(log.String(), "\n"); lines == 0 || lines > 500 || strings.Count(log.String(), `"User:eve"`) != lines {
		t.Fatalf("%d lines: %.300s", lines, &log)
	}
}

func TestCheckingAWriteAllocatesNothing(t *testing.T) {
	s := authorizing(t, &settings.Server{Access: settings.Access{Authorizer: true, AllowEveryoneIfNoACLFound: true}}, zerolog.Nop())
	c := &connection{server: s, call: &protocol.Call{Principal: "User:alice"}}
	if allocations := testing.AllocsPerRun(100, func() { must(t, c.topicAccess().checkTopic(acl.TopicWrite, "t")) }); allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func authorizing(t *testing.T, static *settings.Server, log zerolog.Logger) *Server {
	s := &Server{Parts: Parts{Authorizer: NewAuthorizer(static, log)}}
	must(t, s.Authorizer.Apply(new(metadata.Image)))
	return s
}

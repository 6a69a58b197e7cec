package console

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/registry/serde"
)

// A refusal is an error with an HTTP status.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

var errBusy = refuse(http.StatusServiceUnavailable, "the console is busy")

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	_, denied := errors.AsType[*kadm.AuthError](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return http.StatusUnauthorized
	case denied, errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.GroupAuthorizationFailed):
		return http.StatusForbidden
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return http.StatusNotFound
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable {
		return http.StatusBadRequest
	}
	return http.StatusBadGateway
}

// explained adds the broker's own words to an error code, if it gave any.
func explained(err error, message string) error {
	if err == nil || message == "" {
		return err
	}
	return refusal{statusOf(err), errors.New(message)}
}

// plainly puts a sentence in place of the code or the network's error that err ends with.
func plainly(err error) string {
	text := err.Error()
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return strings.Replace(text, code.Error(), meaningOf(code), 1)
	}
	if errors.Is(err, serde.ErrNoRegistry) {
		return serde.ErrNoRegistry.Error()
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, io.EOF) {
		return "a broker did not answer"
	}
	return text
}

func meaningOf(code *kerr.Error) string {
	switch code {
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID:
		return "there is no such topic or partition"
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed:
		return "your ACLs do not allow that"
	case kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.OffsetNotAvailable:
		return "its leader is changing"
	case kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress, kerr.NotCoordinator:
		return "its coordinator is changing"
	case kerr.UnknownMemberID, kerr.NonEmptyGroup:
		return "the group has members, which must be stopped first"
	}
	return strings.TrimSuffix(code.Description, ".")
}

// Package kafkaerr pairs Kafka's error codes with messages, and turns any
// error into what a reply carries.
//
// # Invariants
//
//   - The code of an error is that of the first *kerr.Error in its chain.
//   - An error with no code is UNKNOWN_SERVER_ERROR, never success.
package kafkaerr

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

type coded struct {
	code  *kerr.Error
	cause error
}

func (e *coded) Error() string   { return e.cause.Error() }
func (e *coded) Unwrap() []error { return []error{e.code, e.cause} }

// New returns an error with the given code and a message for the client.
func New(code *kerr.Error, format string, args ...any) error {
	return Wrap(code, fmt.Errorf(format, args...))
}

// Wrap gives cause a code, which hides any code that cause already has.
func Wrap(code *kerr.Error, cause error) error {
	return &coded{code, cause}
}

// Code returns the wire code of err, and 0 for nil.
func Code(err error) int16 {
	if err == nil {
		return 0
	}
	if wire, ok := errors.AsType[*kerr.Error](err); ok {
		return wire.Code
	}
	return kerr.UnknownServerError.Code
}

// Message returns the text for a reply's nullable error message.
func Message(err error) *string {
	if err == nil {
		return nil
	}
	if bare, ok := err.(*kerr.Error); ok { //nolint:errorlint // a wrapped code brings its own text
		return new(bare.Description)
	}
	return new(err.Error())
}

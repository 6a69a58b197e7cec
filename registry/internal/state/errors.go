package state

import (
	"fmt"
	"strings"
)

// A Code is one of Confluent's error codes. Its first three digits are the HTTP status.
type Code int

// The codes.
const (
	BadRequest            Code = 400
	NoLogin               Code = 401
	NoSuchPath            Code = 404
	WrongMethod           Code = 405
	WrongMediaType        Code = 415
	WrongHost             Code = 421
	Denied                Code = 40301
	NoSubject             Code = 40401
	NoVersion             Code = 40402
	NoSchema              Code = 40403
	SubjectSoftDeleted    Code = 40404
	SubjectNotSoftDeleted Code = 40405
	VersionSoftDeleted    Code = 40406
	VersionNotSoftDeleted Code = 40407
	NoOwnConfig           Code = 40408
	NoOwnMode             Code = 40409
	Incompatible          Code = 40901
	InvalidSchema         Code = 42201
	InvalidVersion        Code = 42202
	InvalidLevel          Code = 42203
	InvalidMode           Code = 42204
	NotPermitted          Code = 42205
	StillReferenced       Code = 42206
	IDMismatch            Code = 42207
	InvalidSubject        Code = 42208
	TooLarge              Code = 42209
	StoreFailed           Code = 50001
	TimedOut              Code = 50002
	ForwardingFailed      Code = 50003
	NoLeader              Code = 50004
)

// Status returns the HTTP status.
func (c Code) Status() int {
	if c < 1000 {
		return int(c)
	}
	return int(c / 100)
}

// messageBytesMax keeps a huge input from being echoed.
const messageBytesMax = 16 << 10

// Errorf returns an *Error.
func (c Code) Errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &Error{c, strings.ToValidUTF8(message[:min(len(message), messageBytesMax)], "")}
}

// An Error is a refusal as a client gets it. Some clients fail on any further field.
type Error struct {
	Code    Code   `json:"error_code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

func errNoSubject(subject string) error { return NoSubject.Errorf("Subject '%s' not found.", subject) }

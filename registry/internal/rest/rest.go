// Package rest is Confluent's REST API over a State.
//
// # Invariants
//
//   - A handler does no I/O and changes nothing. One that writes returns records, and its reply holds once they are committed.
//   - A caller sees a schema only with Describe on the topic of a subject that has it, or that refers to it.
//   - Every refusal is a *state.Error.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"sazava/internal/security/acl"
	"sazava/registry/internal/state"
	"sazava/registry/schema"
)

// Traits say how a route may be served.
type Traits uint8

const (
	// Writes is for the leader to decide.
	Writes Traits = 1 << iota
	// Once must not be repeated if its outcome is unknown.
	Once
	// Immutable gives an answer that stays right, however old the State.
	Immutable
	// Constant needs no State.
	Constant
)

type route struct {
	method, pattern string
	handle          func(*call) ([]byte, error)
	traits          Traits
}

// routes has {s} for a subject, {v} for a version and {x} for an id.
func routes() []route {
	const get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
	return []route{
		{get, "", constant(`{}`), Constant},
		{post, "", constant(`{}`), Constant},
		{get, "schemas/types", constant(`["JSON","PROTOBUF","AVRO"]`), Constant},
		{get, "schemas", listSchemas, 0},
		{get, "schemas/ids/{x}", schemaByID, Immutable},
		{get, "schemas/ids/{x}/schema", textByID, Immutable},
		{get, "schemas/ids/{x}/subjects", subjectsByID, 0},
		{get, "schemas/ids/{x}/versions", versionsByID, 0},
		{get, "schemas/guids/{x}", schemaByGUID, Immutable},
		{get, "schemas/guids/{x}/ids", idsByGUID, 0},
		{get, "contexts", listContexts, 0},

		{get, "subjects", listSubjects, 0},
		{post, "subjects/{s}", lookUp, 0},
		{del, "subjects/{s}", deleteSubject, Writes | Once},
		{get, "subjects/{s}/metadata", versionByMetadata, 0},
		{get, "subjects/{s}/versions", listVersions, 0},
		{post, "subjects/{s}/versions", register, Writes},
		{get, "subjects/{s}/versions/{v}", getVersion, 0},
		{del, "subjects/{s}/versions/{v}", deleteVersion, Writes | Once},
		{get, "subjects/{s}/versions/{v}/schema", getVersionText, 0},
		{get, "subjects/{s}/versions/{v}/referencedby", listReferrers, 0},
		{post, "compatibility/subjects/{s}/versions", check, 0},
		{post, "compatibility/subjects/{s}/versions/{v}", check, 0},

		{get, "config", getConfig, 0},
		{put, "config", setConfig, Writes},
		{del, "config", deleteConfig, Writes | Once},
		{get, "config/{s}", getConfig, 0},
		{put, "config/{s}", setConfig, Writes},
		{del, "config/{s}", deleteConfig, Writes | Once},
		{get, "mode", getMode, 0},
		{put, "mode", setMode, Writes},
		{del, "mode", deleteMode, Writes | Once},
		{get, "mode/{s}", getMode, 0},
		{put, "mode/{s}", setMode, Writes},
		{del, "mode/{s}", deleteMode, Writes | Once},
	}
}

// A Request is one that has found its route.
type Request struct {
	Traits
	handle func(*call) ([]byte, error)
	// context is the one that the path names, as a subject, or "".
	context string
	// subject has its context.
	subject, version, id string
	query                url.Values
	body                 []byte
}

// Route takes a path that is still escaped, with its query.
func Route(method, target string, body []byte) (Request, error) {
	path, query, _ := strings.Cut(target, "?")
	r := Request{body: bytes.TrimPrefix(body, []byte("\ufeff"))}
	var err error
	if r.query, err = url.ParseQuery(query); err != nil {
		return r, state.BadRequest.Errorf("The query cannot be read: %v", err)
	}
	steps := strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
	for i := range steps {
		if steps[i], err = url.PathUnescape(steps[i]); err != nil {
			return r, state.BadRequest.Errorf("The path cannot be read: %v", err)
		}
	}
	if len(steps) > 2 && steps[0] == "contexts" {
		r.context, steps = schema.JoinSubject("."+strings.TrimPrefix(strings.Trim(steps[1], ":"), "."), ""), steps[2:]
	}
	refusal := state.NoSuchPath.Errorf("HTTP 404 Not Found")
	for _, route := range routes() {
		if found := r; found.match(route.pattern, steps) {
			if route.method == method || route.method == http.MethodGet && method == http.MethodHead {
				found.Traits, found.handle, found.subject = route.traits, route.handle, schema.Beside(r.context, found.subject)
				return found, nil
			}
			refusal = state.WrongMethod.Errorf("HTTP 405 Method Not Allowed")
		}
	}
	return r, refusal
}

func (r *Request) match(pattern string, steps []string) bool {
	for _, step := range steps {
		var wanted string
		switch wanted, pattern, _ = strings.Cut(pattern, "/"); wanted {
		case "{s}":
			r.subject = step
		case "{v}":
			r.version = step
		case "{x}":
			r.id = step
		case step:
		default:
			return false
		}
	}
	return pattern == ""
}

// Access judges one caller.
type Access interface {
	// Has is for leaving out what the caller may not see.
	Has(right acl.Right, name string) bool
	// Check records a denial.
	Check(right acl.Right, name string) error
}

// An Outcome is a reply, and what must be committed before it is sent.
type Outcome struct {
	Body    []byte
	Records []state.Record
	// Subject and Change describe the records, for the audit log.
	Subject, Change string
}

// A call is a request at work.
type call struct {
	Request
	ctx     context.Context
	state   *state.State
	access  Access
	outcome Outcome
	// crossed is set if a schema was found in another context than the one asked for.
	crossed bool
}

// Run answers the request from a State, which may be nil if the route is Constant.
func (r Request) Run(ctx context.Context, s *state.State, access Access) (Outcome, error) {
	c := &call{Request: r, ctx: ctx, state: s, access: access}
	body, err := r.handle(c)
	if err != nil {
		return Outcome{}, err
	}
	c.outcome.Body, c.outcome.Subject = body, c.subject
	return c.outcome, nil
}

func (c *call) write(records []state.Record, format string, args ...any) {
	c.outcome.Records, c.outcome.Change = records, fmt.Sprintf(format, args...)
}

func constant(body string) func(*call) ([]byte, error) {
	return func(*call) ([]byte, error) { return []byte(body), nil }
}

func reply[T any](body T) ([]byte, error) { return json.Marshal(body) }

// page replies with a list, cut by offset and limit.
func page[T any](c *call, all []T) ([]byte, error) {
	part, err := cut(c, all)
	if err != nil {
		return nil, err
	}
	return reply(part)
}

// cut never returns a nil list, which would be written as null.
func cut[T any](c *call, all []T) ([]T, error) {
	offset, badOffset := strconv.Atoi(cmp.Or(c.query.Get("offset"), "0"))
	limit, badLimit := strconv.Atoi(cmp.Or(c.query.Get("limit"), "-1"))
	if badOffset != nil || badLimit != nil {
		return nil, state.BadRequest.Errorf("offset and limit must be whole numbers")
	}
	if all = all[min(max(offset, 0), len(all)):]; limit > 0 {
		all = all[:min(limit, len(all))]
	}
	if len(all) == 0 {
		return []T{}, nil
	}
	return all, nil
}

func (c *call) flag(name string) bool { return strings.EqualFold(c.query.Get(name), "true") }

func (c *call) scope() state.Scope {
	if c.flag("deletedOnly") {
		return state.OnlyDeleted
	} else if c.flag("deleted") {
		return state.WithDeleted
	}
	return state.Live
}

func decode[T any](c *call) (value T, err error) {
	if !utf8.Valid(c.body) {
		return value, state.BadRequest.Errorf("The request is not in UTF-8")
	}
	err = json.Unmarshal(c.body, &value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.HasSuffix(wrong.Field, "schema") {
		return value, state.InvalidSchema.Errorf(`Invalid schema: "schema" must be a string that holds the schema's text`)
	} else if err != nil {
		return value, state.BadRequest.Errorf("The request is not the JSON that this call takes: %v", err)
	}
	return value, nil
}

// number returns 0 if the path has no version.
func (c *call) number() (int32, error) {
	if c.version == "" {
		return 0, nil
	} else if strings.EqualFold(c.version, "latest") {
		return state.Latest, nil
	}
	number, err := strconv.ParseInt(c.version, 10, 32)
	if err != nil || number < 1 && number != state.Latest {
		return 0, state.InvalidVersion.Errorf(`The specified version '%s' is not a valid version id. Allowed values are between [1, 2^31-1] and the string "latest"`, c.version)
	}
	return int32(number), nil
}

package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/registry/schema"
)

const (
	// contextLines is how much of a schema is shown around each change.
	contextLines = 5
	// indentsMax bounds what laying a schema out adds to it, which grows with its length times its depth.
	indentsMax = 2 << 20
)

func (s *session) subjects(ctx context.Context, _ url.Values) ([]string, error) {
	subjects, err := s.registry.Subjects(ctx)
	return append([]string{}, subjects...), ofRegistry(err)
}

type subjectView struct {
	Versions      []int                `json:"versions"`
	Version       int                  `json:"version"`
	ID            int                  `json:"id"`
	Type          string               `json:"type"`
	Compatibility string               `json:"compatibility"`
	References    []sr.SchemaReference `json:"references"`
	Text          string               `json:"text"`
	// Against is the version that Changes, a unified diff, starts from, or 0.
	Against int    `json:"against"`
	Changes string `json:"changes"`
}

// subject shows the query's version, or the latest, beside its against, or the one before it.
func (s *session) subject(ctx context.Context, query url.Values) (v subjectView, err error) {
	name := query.Get("name")
	if v.Versions, err = s.registry.SubjectVersions(ctx, name); err != nil {
		return v, ofRegistry(err)
	}
	if v.Version, err = strconv.Atoi(query.Get("version")); err != nil {
		v.Version = -1
	}
	shown, err := s.registry.SchemaByVersion(ctx, name, v.Version)
	if err != nil {
		return v, ofRegistry(err)
	}
	v.Version, v.ID, v.Type, v.Text, v.References = shown.Version, shown.ID, shown.Type.String(), laidOut(shown.Schema.Schema), append([]sr.SchemaReference{}, shown.References...)
	for i, r := range v.References {
		v.References[i].Subject = schema.Beside(shown.Subject, r.Subject)
	}
	if level := s.registry.Compatibility(sr.WithParams(ctx, sr.DefaultToGlobal), name)[0]; level.Err == nil {
		v.Compatibility = level.Level.String()
	}
	if v.Against, err = strconv.Atoi(query.Get("against")); err != nil {
		i := slices.Index(v.Versions, v.Version)
		if i <= 0 {
			return v, nil
		}
		v.Against = v.Versions[i-1]
	}
	other, err := s.registry.SchemaByVersion(ctx, name, v.Against)
	if err != nil {
		return v, ofRegistry(err)
	}
	before := laidOut(other.Schema.Schema)
	v.Changes, err = udiff.ToUnified("before", "after", before, udiff.Lines(before, v.Text), contextLines)
	return v, err
}

// laidOut gives a schema lines to compare. A Protobuf schema has its own.
func laidOut(text string) string {
	var indented bytes.Buffer
	if indents(text) > indentsMax || json.Indent(&indented, []byte(text), "", "  ") != nil {
		return text
	}
	return indented.String() + "\n"
}

// indents returns at least as many as the lines of a JSON text would have.
func indents(text string) (count int) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for depth := 0; ; count += depth {
		switch token, err := decoder.Token(); {
		case err != nil:
			return count
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
}

func ofRegistry(err error) error {
	if refused, ok := errors.AsType[*sr.ResponseError](err); ok {
		// The page would take 401 for the end of its login.
		return refuse(max(refused.StatusCode, http.StatusForbidden), "%s", refused.Message)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

package serde

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

// A oneSchema is a registry that gives the same answer for each id.
type oneSchema struct {
	status int
	symbol string
}

func (o *oneSchema) RoundTrip(*http.Request) (*http.Response, error) {
	body := fmt.Sprintf(`{"schema":%q,"message":"refused"}`, `{"type":"enum","name":"E","symbols":["`+o.symbol+`"]}`)
	return &http.Response{StatusCode: o.status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestAKeptSchemaOutlastsAnOutageButNotItsID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := new(oneSchema)
		client, _ := sr.NewClient(sr.HTTPClient(&http.Client{Transport: registry}))
		s := New(client)
		for i, step := range []struct {
			after  time.Duration
			answer oneSchema
			want   string
		}{
			{0, oneSchema{200, "A"}, `"A"`},
			{failuresKept, oneSchema{200, "B"}, `"A"`},
			{schemasKept, oneSchema{200, "B"}, `"B"`},
			{schemasKept, oneSchema{500, "C"}, `"B"`},
			{schemasKept, oneSchema{404, "C"}, "refused"},
		} {
			time.Sleep(step.after)
			*registry = step.answer
			decoded, err := s.Decode(t.Context(), kgo.StringRecord("\x00\x00\x00\x00\x01\x00"), Value)
			if got := cmp.Or(string(decoded.JSON), fmt.Sprint(err)); !strings.Contains(got, step.want) {
				t.Errorf("step %d: got %s, want %s", i, got, step.want)
			}
		}
	})
}

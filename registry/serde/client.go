package serde

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/internal/extension"
)

// ErrNoRegistry is the answer of a broker that has none built in.
var ErrNoRegistry = errors.New("the broker has no schema registry: it is not Sazava, is of an older release, or has it switched off")

// OverKafka returns a client of a Sazava cluster's own registry. It needs no address and no second
// login, since its calls travel on the Kafka connection. A whole kgo.Client repeats a call whose connection broke, so delete a version by its number.
func OverKafka(broker kmsg.Requestor) *sr.Client {
	client, _ := sr.NewClient(sr.URLs("http://sazava"), sr.HTTPClient(&http.Client{Transport: tunnel{broker}})) // The options are sound.
	return client
}

type tunnel struct{ broker kmsg.Requestor }

func (t tunnel) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	call := extension.RegistryCall{Method: request.Method, Target: request.URL.RequestURI()}
	if request.Body != nil {
		defer request.Body.Close()
		if call.Body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	answer, err := extension.Ask(request.Context(), t.broker, extension.Question{Registry: &call})
	if errors.Is(err, extension.ErrUnsupported) || err == nil && answer.Registry == nil {
		return nil, ErrNoRegistry
	} else if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: answer.Registry.Status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(answer.Registry.Body)), Request: request}, nil
}

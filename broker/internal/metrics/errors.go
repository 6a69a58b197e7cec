package metrics

import (
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type apiError struct{ key, code int16 }

// refusals counts what clients are not given.
type refusals struct {
	throttled, throttledNanoseconds atomic.Int64

	mu sync.Mutex
	// errors is bounded by the number of APIs times that of codes.
	errors map[apiError]int64
}

// CountError counts one error code in a reply.
func (m *Metrics) CountError(key kmsg.Key, code int16) {
	if m == nil || code == 0 {
		return
	}
	r := &m.refusals
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.errors == nil {
		r.errors = map[apiError]int64{}
	}
	r.errors[apiError{key.Int16(), code}]++
}

// CountErrors counts the error codes of a reply, wherever in it they are.
func (m *Metrics) CountErrors(resp kmsg.Response) {
	if m != nil && resp != nil {
		value := reflect.ValueOf(resp).Elem()
		shapeOf(value.Type()).each(value, func(code int16) { m.CountError(kmsg.Key(resp.Key()), code) })
	}
}

// CountThrottle counts a wait that a quota imposes.
func (m *Metrics) CountThrottle(wait time.Duration) {
	if m != nil && wait > 0 {
		m.refusals.throttled.Add(1)
		m.refusals.throttledNanoseconds.Add(int64(wait))
	}
}

// A shape says where a struct has an error code, and which of its slices have more.
type shape struct {
	code  int
	lists map[int]*shape
}

// shapes maps each reflect.Type of a response to its *shape.
var shapes sync.Map

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape) //nolint:errcheck,forcetypeassert // see shapes
	}
	s := &shape{code: -1}
	for i := range t.NumField() {
		field := t.Field(i)
		if field.Name == "ErrorCode" {
			s.code = i
		} else if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
			if inner := shapeOf(field.Type.Elem()); inner.code >= 0 || inner.lists != nil {
				if s.lists == nil {
					s.lists = map[int]*shape{}
				}
				s.lists[i] = inner
			}
		}
	}
	shapes.Store(t, s)
	return s
}

func (s *shape) each(value reflect.Value, yield func(code int16)) {
	if s.code >= 0 {
		yield(int16(value.Field(s.code).Int()))
	}
	for field, inner := range s.lists {
		list := value.Field(field)
		for i := range list.Len() {
			inner.each(list.Index(i), yield)
		}
	}
}

func (r *refusals) collect(out sink, b *Broker) {
	r.mu.Lock()
	counts := maps.Clone(r.errors)
	r.mu.Unlock()
	errors := out.counter("request_errors_total", "Error codes in replies, one for each topic, partition or other item that has one.", "api", "code")
	for e, count := range counts {
		errors.set(count, kmsg.NameForKey(e.key), kerr.TypedErrorForCode(e.code).Message)
	}
	out.counter("failed_logins_total", "Connections that ended in a failed TLS handshake or SASL login.").set(b.FailedLogins())
	out.counter("denials_total", "Operations that the ACLs refused.").set(b.Denials())
	out.counter("throttled_requests_total", "Requests after which a quota made the client wait.").set(r.throttled.Load())
	out.counter("throttled_seconds_total", "The time that quotas made clients wait.").setFloat(time.Duration(r.throttledNanoseconds.Load()).Seconds())
}

package quota

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
)

// A Kind is what a quota limits.
type Kind int8

// The byte rates are per second, and RequestTime is in percent of one core. All are per broker.
const (
	ProducedBytes Kind = iota
	FetchedBytes
	RequestTime

	kinds
)

// Key is the name under which Kafka's tools know the kind.
func (k Kind) Key() string {
	return [kinds]string{"producer_byte_rate", "consumer_byte_rate", "request_percentage"}[k]
}

// FormatValue returns a quota as it is stored, or why it cannot be set.
func FormatValue(key string, value float64) (string, error) {
	switch {
	case key != ProducedBytes.Key() && key != FetchedBytes.Key() && key != RequestTime.Key():
		return "", fmt.Errorf("%.100q is no quota that Sazava enforces: those are %s, %s and %s", key, ProducedBytes.Key(), FetchedBytes.Key(), RequestTime.Key())
	case !(value > 0 && value <= math.MaxInt64):
		return "", fmt.Errorf("%s must be above 0 and fit 64 bits, and is %v", key, value)
	case key != RequestTime.Key() && value != math.Trunc(value):
		return "", fmt.Errorf("%s must be a whole number, and is %v", key, value)
	}
	return strconv.FormatFloat(value, 'f', -1, 64), nil
}

// ParseValue undoes FormatValue, and returns 0 for no quota.
func ParseValue(text string) float64 {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value > 0 {
		return value
	}
	return 0
}

// A Part is the user or the client id of an Entity. The zero Part is absent.
type Part struct {
	Present bool
	// Name is empty for the default.
	Name string
}

// An Entity is what quotas are set on.
type Entity struct{ User, Client Part }

const defaultName = "<default>"

// Key names e in the metadata: its user and its client id, around a colon.
func (e Entity) Key() string { return e.User.text() + ":" + e.Client.text() }

func (p Part) text() string {
	if p.Present && p.Name == "" {
		return defaultName
	}
	return url.QueryEscape(p.Name)
}

// ParseKey undoes Key.
func ParseKey(key string) Entity {
	user, client, _ := strings.Cut(key, ":")
	return Entity{parsePart(user), parsePart(client)}
}

func parsePart(text string) Part {
	if text == defaultName {
		return Part{Present: true}
	}
	name, _ := url.QueryUnescape(text)
	return Part{name != "", name}
}

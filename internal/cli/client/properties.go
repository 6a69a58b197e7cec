package client

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/settings"
)

// Properties are the settings of a Kafka client, by Kafka's names. Those that
// only tune the Java client have no effect.
type Properties map[string]string

// Read adds the properties of a file, unless the path is empty, and then key=value pairs.
// It fills in placeholders if config.providers is among them.
func (p Properties) Read(path string, pairs ...string) error {
	if path != "" {
		file, err := settings.ReadFile(path)
		if err != nil {
			return err
		}
		for key, value := range file {
			p[key] = strings.TrimSpace(value)
		}
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not of the form key=value", pair)
		}
		p[key] = value
	}
	return settings.FillClient(p, os.Environ())
}

// Millis is a property that holds milliseconds.
func (p Properties) Millis(key string, otherwise time.Duration) (time.Duration, error) {
	ms, err := p.number(key, int32(otherwise.Milliseconds()))
	return time.Duration(ms) * time.Millisecond, err
}

func (p Properties) number(key string, otherwise int32) (int32, error) {
	text, ok := p[key]
	if !ok {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s must be a whole number from 0 to 2147483647, not %q", key, text)
	}
	return int32(n), nil
}

// choose returns what a property's value stands for, whatever its case.
func choose[T any](p Properties, key, otherwise string, choices map[string]T) (T, error) {
	value := cmp.Or(strings.TrimSpace(p[key]), otherwise)
	for name, choice := range choices {
		if strings.EqualFold(name, value) {
			return choice, nil
		}
	}
	var none T
	return none, fmt.Errorf("%s=%s is not supported: use %s", key, value, strings.Join(SortedKeys(choices), ", "))
}

func (p Properties) connectionOptions() ([]kgo.Opt, error) {
	var seeds []string
	for server := range strings.SplitSeq(p["bootstrap.servers"], ",") {
		// People paste advertised listeners, and Kafka's clients let them.
		if _, address, named := strings.Cut(server, "://"); named {
			server = address
		}
		if server = strings.TrimSpace(server); server != "" {
			seeds = append(seeds, server)
		}
	}
	if len(seeds) == 0 {
		return nil, errors.New("no bootstrap server is given")
	}
	security, err := p.securityOptions()
	return append(security,
		kgo.SeedBrokers(seeds...),
		kgo.ClientID(cmp.Or(p["client.id"], "sazava")),
		kgo.DialTimeout(dialTimeout),
		kgo.MetadataMinAge(retryPause),
		kgo.DisableClientMetrics(),
	), err
}

// refuse fails on properties that would change what is written or read, and that need Java.
func (p Properties) refuse(keys ...string) error {
	for _, key := range keys {
		if p[key] != "" {
			return fmt.Errorf("the property %s is not supported", key)
		}
	}
	return nil
}

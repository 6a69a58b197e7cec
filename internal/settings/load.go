package settings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Sources are where start-up settings come from. A later field wins.
type Sources struct {
	File      string            // a properties file, or ""
	Environ   []string          // NAME=value, as from os.Environ
	Overrides []string          // key=value
	Settings  map[string]string // from a program that embeds the broker
}

// Load reads and checks the settings. Each warning names a key that has no effect.
func Load(sources Sources) (*Server, []string, error) {
	given, err := Gather(sources)
	if err != nil {
		return nil, nil, err
	}
	return FromMap(given)
}

// Gather returns the keys and values that Load would check.
func Gather(sources Sources) (map[string]string, error) {
	given, err := ReadFile(sources.File)
	if err != nil {
		return nil, err
	}
	environment := FromEnviron(sources.Environ)
	maps.Copy(given, environment)
	if err := Override(given, sources.Overrides); err != nil {
		return nil, err
	}
	maps.Copy(given, sources.Settings)
	if err := Fill(given, sources.Environ); err != nil {
		return nil, err
	}
	if _, ok := given["listeners"]; !ok && environment["advertised.listeners"] != "" {
		ListenWhereAdvertised(given)
	}
	if path := JAASFileIn(sources.Environ); path != "" && given["sasl.jaas.file"] == "" {
		given["sasl.jaas.file"] = path
	}
	return given, nil
}

// Override applies pairs of the form key=value.
func Override(given map[string]string, overrides []string) error {
	for _, override := range overrides {
		key, text, ok := strings.Cut(override, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			// What follows a wrong separator may be a secret.
			if end := strings.IndexAny(key, ": \t"); end >= 0 {
				key = key[:end]
			}
			return fmt.Errorf("the override of %q is not key=value", key)
		}
		given[key] = text
	}
	return nil
}

// ReadFile reads a properties file, as any editor saves it. No path means no settings.
func ReadFile(path string) (map[string]string, error) {
	if path == "" {
		return map[string]string{}, nil
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading settings: %w", err)
	}
	return ParseFile(path, raw)
}

// ParseFile is ReadFile for content that has been read.
func ParseFile(path string, raw []byte) (map[string]string, error) {
	text, err := decodeText(raw)
	if err != nil {
		return nil, fmt.Errorf("reading settings from %q: %w", path, err)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The parser would end a continued line at a CRLF, and drop the rest of the value.
	file, err := loader.LoadBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, fmt.Errorf("reading settings from %q: %w", path, err)
	}
	for _, key := range file.Keys() {
		if value, _ := file.Get(key); strings.ContainsRune(value, utf8.RuneError) {
			return nil, fmt.Errorf("the value of %q is not UTF-8: save %q as UTF-8", key, path)
		}
	}
	return file.Map(), nil
}

func decodeText(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return text, err
}

// FromMap is Load for settings that are already keys and values.
func FromMap(given map[string]string) (*Server, []string, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, nil, fmt.Errorf("finding this machine's name: %w", err)
	}
	given = inTodaysWords(given)
	if err := checkUnfilled(given); err != nil {
		return nil, nil, err
	}
	s := &Server{layers: layers{static: map[string]string{}}}
	warnings, err := s.accept(given)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range s.table() {
		s.assign(row)
	}
	s.setTopicDefaults()
	s.fitLagTime()
	if err := errors.Join(s.resolve(hostname), s.checkTogether(), s.checkCordon()); err != nil {
		return nil, nil, err
	}
	if len(s.EtcdEndpoints) > 0 && len(s.spelt.voters)+len(s.spelt.bootstrap) > 0 {
		warnings = append(warnings, "the controller.quorum settings have no effect, because etcd.endpoints is given")
	}
	return s, slices.Concat(warnings, s.securityWarnings(), s.aclWarnings(), s.classWarnings(), s.fitDeclared()), nil
}

// accept makes the known keys of given the start-up layer, and reports every fault at once.
func (s *Server) accept(given map[string]string) (warnings []string, err error) {
	table := new(Server).table()
	for _, key := range slices.Sorted(maps.Keys(given)) {
		text := strings.TrimSpace(given[key])
		row, known := find(table, key)
		prefixed, scoped, isScoped := findScoped(key)
		switch {
		case known:
			err = errors.Join(err, row.parse(text))
			s.layers.static[key] = text
			if row.noEffect {
				warnings = append(warnings, noEffectWarning(key, row.doc))
			}
		case isScoped:
			if scoped.text, scoped.fault = text, prefixed.parse(text); prefixed.sensitive {
				// The rest of a broken secret may have become keys, which a warning would repeat.
				err = errors.Join(err, scoped.fault)
			}
			s.security.scoped = append(s.security.scoped, scoped)
			s.security.given = s.security.scoped
		case (strings.HasPrefix(key, etcdPrefix) || strings.HasPrefix(key, httpPrefix)) && asksForSecurity(key, text):
			// Kafka passes over any other key that it does not know, and so protects nothing with it.

			err = errors.Join(err, fmt.Errorf("%q asks for security: %s", key, notImplemented))
		default:
			warnings = append(warnings, unusedWarning(table, key))
		}
	}
	return warnings, err
}

// Package jaas reads Java's login configuration, in which Kafka's users keep
// their passwords.
//
// # Invariants
//
//   - An error names a line and what was expected there. It never repeats the
//     text, any part of which may be a password.
package jaas

import (
	"slices"
	"strings"
)

// The login modules of the mechanisms that Sazava has.
const (
	Plain       = "org.apache.kafka.common.security.plain.PlainLoginModule"
	Scram       = "org.apache.kafka.common.security.scram.ScramLoginModule"
	OAuthBearer = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
)

// A Module is one entry: a class, a control flag that Kafka ignores, and options.
type Module struct {
	Class   string
	Options map[string]string
}

// Parse reads the value of sasl.jaas.config.
func Parse(text string) ([]Module, error) {
	s := newScanner(text)
	var modules []Module
	for s.more() {
		modules = append(modules, s.module())
	}
	if s.err != nil {
		return nil, s.err
	}
	return modules, nil
}

// ParseFile reads a JAAS file, and returns the modules of each section.
func ParseFile(text string) (map[string][]Module, error) {
	s := newScanner(text)
	sections := map[string][]Module{}
	for s.more() {
		name := s.text("the name of a section")
		if _, again := sections[name]; again {
			s.fail("a section that has not come before")
		}
		s.expect('{')
		sections[name] = nil
		for s.more() && !s.at('}') {
			sections[name] = append(sections[name], s.module())
		}
		s.expect('}')
		s.expect(';')
	}
	if s.err != nil {
		return nil, s.err
	}
	return sections, nil
}

func (s *scanner) module() Module {
	module := Module{Class: s.text("the class of a login module"), Options: map[string]string{}}
	const flags = "required, requisite, sufficient or optional"
	if flag := strings.ToLower(s.text(flags)); !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, flag) {
		s.fail(flags)
	}
	for s.more() && !s.at(';') {
		key := s.text("the name of an option, or ';'")
		s.expect('=')
		module.Options[key] = s.text("the value of an option")
	}
	s.expect(';')
	return module
}

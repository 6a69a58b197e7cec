package settings

import (
	"errors"
	"fmt"
	"time"
)

// A groupKind is the group settings of one kind of group. A group takes those of
// every kind, since they may be set before it exists.
type groupKind interface {
	table() []setting
	// check holds the values to the broker's bounds. Its errors name keys with prefix before them.
	check(s *Server, prefix string) error
}

// groupKinds returns the settings of each kind with no overrides. A new kind is one more element.
func (s *Server) groupKinds() []groupKind {
	return []groupKind{
		new(s.Group(nil)),
		new(s.ShareGroup(nil)),
		new(s.StreamsGroup(nil)),
	}
}

// groupTable returns every group setting, bound to the fields of kinds.
func groupTable(kinds []groupKind) (table []setting) {
	for _, kind := range kinds {
		table = append(table, kind.table()...)
	}
	return table
}

func (s *Server) checkGroupKinds(kinds []groupKind, prefix string) (err error) {
	for _, kind := range kinds {
		err = errors.Join(err, kind.check(s, prefix))
	}
	return err
}

func (g *Group) check(s *Server, prefix string) error { return s.checkGroup(prefix+"consumer.", *g) }

// groupBounds holds a setting of one kind between the broker's group.KIND.min.NAME and group.KIND.max.NAME.
type groupBounds struct{ prefix, kind string }

func (b groupBounds) count(name string, least, n, most int64) error {
	key := b.prefix + b.kind + "." + name
	switch {
	case n < least:
		return fmt.Errorf("%s (%d) must not be below group.%s.min.%s (%d)", key, n, b.kind, name, least)
	case n > most:
		return fmt.Errorf("%s (%d) must not be above group.%s.max.%s (%d)", key, n, b.kind, name, most)
	}
	return nil
}

func (b groupBounds) time(name string, least, d, most time.Duration) error {
	return b.count(name, least.Milliseconds(), d.Milliseconds(), most.Milliseconds())
}

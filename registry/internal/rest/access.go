package rest

import (
	"slices"
	"strings"

	"sazava/internal/security/acl"
	"sazava/registry/internal/state"
	"sazava/registry/schema"
)

func (c *call) need(right acl.Right, subject string) error {
	if topic := schema.TopicOf(subject); c.access.Check(right, topic) != nil {
		return state.Denied.Errorf("The subject '%s' follows the topic %q, on which you lack the right %s", subject, topic, right.Operation())
	}
	return nil
}

func (c *call) needCluster(right acl.Right) error {
	if c.access.Check(right, acl.ClusterName) != nil {
		return state.Denied.Errorf("That takes the right %s on the cluster", right.Operation())
	}
	return nil
}

// enter follows the subject's alias, and checks a right on where that leads.
func (c *call) enter(right acl.Right) error {
	c.subject = c.state.Unalias(c.subject)
	return c.need(right, c.subject)
}

func (c *call) describes(subject string) bool {
	return c.access.Has(acl.TopicDescribe, schema.TopicOf(subject))
}

// sees reports whether the caller may describe one of some versions, or one that cannot be read without them.
func (c *call) sees(versions ...*state.Version) bool {
	seen := map[*state.Version]bool{}
	for len(versions) > 0 {
		var next []*state.Version
		for _, v := range versions {
			if c.describes(v.Subject) {
				return true
			} else if !seen[v] {
				seen[v], next = true, append(next, c.state.Referrers(v)...)
			}
		}
		versions = next
	}
	return false
}

func (c *call) needEntry(e *state.Entry) error {
	if c.sees(e.Uses...) || c.access.Check(acl.TopicDescribe, schema.TopicOf(e.Uses[0].Subject)) == nil {
		return nil
	}
	return state.Denied.Errorf("You lack the right DESCRIBE on the topic of every subject that has this schema")
}

// proposal reads the body. To refer to a version is to read it.
func (c *call) proposal() (state.Proposal, error) {
	p, err := decode[state.Proposal](c)
	if err != nil {
		return p, err
	}
	p.Normalize, p.Type = c.flag("normalize"), schema.Type(strings.ToUpper(string(p.Type)))
	for _, reference := range p.References {
		subject := schema.Beside(c.subject, reference.Subject)
		if v, err := c.state.Version(subject, reference.Version, state.WithDeleted); err != nil || !c.sees(v) {
			if err := c.need(acl.TopicDescribe, subject); err != nil {
				return p, err
			}
		}
	}
	return p, nil
}

func (c *call) visibleSubjects(scope state.Scope) []string {
	prefix := c.query.Get("subjectPrefix")
	if c.context != "" {
		prefix = schema.Beside(c.context, strings.TrimPrefix(prefix, state.AnyContext))
	} else if prefix == "" {
		prefix = state.AnyContext
	}
	return slices.DeleteFunc(c.state.Subjects(prefix, scope), func(subject string) bool { return !c.describes(subject) })
}

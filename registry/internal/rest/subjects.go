package rest

import (
	"cmp"
	"slices"

	"sazava/internal/security/acl"
	"sazava/registry/internal/state"
)

func listSubjects(c *call) ([]byte, error) { return page(c, c.visibleSubjects(c.scope())) }

func numbers(versions []*state.Version) (numbers []int32) {
	for _, v := range versions {
		numbers = append(numbers, v.Number)
	}
	return numbers
}

func listVersions(c *call) ([]byte, error) {
	if err := c.enter(acl.TopicDescribe); err != nil {
		return nil, err
	}
	versions, err := c.state.Versions(c.subject, c.scope())
	if err != nil {
		return nil, err
	}
	return page(c, numbers(versions))
}

func (c *call) namedVersion() (*state.Version, error) {
	number, err := c.number()
	if err != nil {
		return nil, err
	}
	v, err := c.state.Version(c.state.Unalias(c.subject), number, c.scope())
	if err == nil && c.sees(v) {
		return v, nil
	}
	return v, cmp.Or(c.enter(acl.TopicDescribe), err)
}

func getVersion(c *call) ([]byte, error) { return c.replyWith(c.namedVersion()) }

func getVersionText(c *call) ([]byte, error) {
	v, err := c.namedVersion()
	if err != nil {
		return nil, err
	}
	s, err := c.show(v)
	return []byte(s.Text), err
}

func listReferrers(c *call) ([]byte, error) {
	v, err := c.namedVersion()
	if err != nil {
		return nil, err
	}
	var ids []int32
	for _, referrer := range c.state.Referrers(v) {
		if c.scope().Has(referrer) {
			ids = append(ids, referrer.ID)
		}
	}
	slices.Sort(ids)
	return page(c, slices.Compact(ids))
}

// versionByMetadata finds the newest version that has all the properties in the query.
func versionByMetadata(c *call) ([]byte, error) {
	keys, values := c.query["key"], c.query["value"]
	if err := c.enter(acl.TopicDescribe); err != nil {
		return nil, err
	} else if len(keys) != len(values) {
		return nil, state.BadRequest.Errorf("Each key needs a value")
	}
	for v := range c.state.Newest(c.subject, c.scope()) {
		if slices.EqualFunc(keys, values, func(key, value string) bool { return v.Property(key) == value }) {
			return c.replyWith(v, nil)
		}
	}
	_, err := c.state.Version(c.subject, state.Latest, c.scope())
	return nil, cmp.Or(err, state.NoSchema.Errorf("Schema not found"))
}

func (c *call) proposalWith(right acl.Right) (state.Proposal, error) {
	if err := c.enter(right); err != nil {
		return state.Proposal{}, err
	}
	return c.proposal()
}

func lookUp(c *call) ([]byte, error) {
	p, err := c.proposalWith(acl.TopicDescribe)
	if err != nil {
		return nil, err
	}
	return c.replyWith(c.state.Lookup(c.ctx, c.subject, p, c.scope()))
}

func register(c *call) ([]byte, error) {
	p, err := c.proposalWith(acl.TopicWrite)
	if err != nil {
		return nil, err
	}
	v, records, err := c.state.Register(c.ctx, c.subject, p)
	if err == nil && len(records) > 0 && p.ID > 0 {
		// An id that the caller chooses bears on every subject.
		err = c.needCluster(acl.ClusterAlterConfigs)
	}
	if err != nil {
		return nil, err
	}
	c.write(records, "registered version %d with the id %d", v.Number, v.ID)
	return c.replyWith(v, nil)
}

func check(c *call) ([]byte, error) {
	number, badVersion := c.number()
	p, err := c.proposalWith(acl.TopicDescribe)
	if err := cmp.Or(badVersion, err); err != nil {
		return nil, err
	}
	reasons, err := c.state.Check(c.ctx, c.subject, number, p)
	if err != nil {
		return nil, err
	}
	verdict := struct {
		Compatible bool     `json:"is_compatible"`
		Messages   []string `json:"messages,omitzero"`
	}{Compatible: len(reasons) == 0}
	if c.flag("verbose") {
		verdict.Messages = append([]string{}, reasons...)
	}
	return reply(verdict)
}

func (c *call) deletion() string {
	if c.flag("permanent") {
		return "deleted for good"
	}
	return "deleted"
}

func deleteVersion(c *call) ([]byte, error) {
	number, err := c.number()
	if err := cmp.Or(err, c.enter(acl.TopicDelete)); err != nil {
		return nil, err
	}
	v, records, err := c.state.DeleteVersion(c.subject, number, c.flag("permanent"))
	if err != nil {
		return nil, err
	}
	c.write(records, "%s version %d", c.deletion(), v.Number)
	return reply(v.Number)
}

func deleteSubject(c *call) ([]byte, error) {
	if err := c.enter(acl.TopicDelete); err != nil {
		return nil, err
	}
	versions, records, err := c.state.DeleteSubject(c.subject, c.flag("permanent"))
	if err != nil {
		return nil, err
	}
	c.write(records, "%s, with %d versions", c.deletion(), len(versions))
	return reply(numbers(versions))
}

package rest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"sazava/registry/internal/state"
	"sazava/registry/schema"
)

// A shown is a schema in a reply, with or without its version.
type shown struct {
	Subject string    `json:"subject,omitempty"`
	Version int32     `json:"version,omitempty"`
	ID      int32     `json:"id,omitempty"`
	GUID    uuid.UUID `json:"guid"`
	state.Content
	Deleted bool `json:"deleted,omitempty"`
}

func (c *call) show(v *state.Version) (shown, error) {
	s := shown{v.Subject, v.Number, v.ID, v.GUID, v.Content, v.Deleted}
	// A client may have come by the id from another context, and fetches the references from its own.
	if s.References = slices.Clone(s.References); c.query.Get("referenceFormat") == "qualified" || c.crossed {
		for i, reference := range s.References {
			s.References[i].Subject = schema.Beside(v.Subject, reference.Subject)
		}
	}
	if cmp.Or(v.Type, schema.Avro).HasFormat(c.query.Get("format")) {
		parsed, err := c.state.Parse(v)
		if err != nil {
			return s, err
		}
		s.Text = parsed.Formatted()
	}
	return s, nil
}

func (c *call) replyWith(v *state.Version, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	s, err := c.show(v)
	if err != nil {
		return nil, err
	}
	return reply(s)
}

func (c *call) entry() (*state.Entry, error) {
	id, err := strconv.ParseInt(c.id, 10, 32)
	if err != nil {
		return nil, state.NoSchema.Errorf("Schema %s not found", c.id)
	}
	e, err := c.state.ByID(int32(id), schema.Beside(c.context, c.query.Get("subject")))
	if err != nil {
		return nil, err
	}
	return e, c.needEntry(e)
}

func (c *call) showEntry(e *state.Entry, err error) (shown, error) {
	if err != nil {
		return shown{}, err
	}
	asked, _ := schema.SplitSubject(schema.Beside(c.context, c.query.Get("subject")))
	c.crossed = asked != e.Context
	s, err := c.show(e.Uses[0])
	return shown{GUID: s.GUID, Content: s.Content}, err
}

func schemaByID(c *call) ([]byte, error) {
	s, err := c.showEntry(c.entry())
	if err != nil {
		return nil, err
	}
	return reply(s)
}

func textByID(c *call) ([]byte, error) {
	s, err := c.showEntry(c.entry())
	return []byte(s.Text), err
}

func (c *call) entriesByGUID() ([]*state.Entry, error) {
	all, err := c.state.ByGUID(c.id)
	if err != nil {
		return nil, err
	}
	visible := slices.DeleteFunc(slices.Clone(all), func(e *state.Entry) bool { return !c.sees(e.Uses...) })
	if len(visible) == 0 {
		return all[:1], c.needEntry(all[0])
	}
	return visible, nil
}

func schemaByGUID(c *call) ([]byte, error) {
	entries, err := c.entriesByGUID()
	if err != nil {
		return nil, err
	}
	s, err := c.showEntry(entries[0], nil)
	if err != nil {
		return nil, err
	}
	return reply(s)
}

func idsByGUID(c *call) ([]byte, error) {
	type contextID struct {
		Context string `json:"context"`
		ID      int32  `json:"id"`
	}
	entries, err := c.entriesByGUID()
	if err != nil {
		return nil, err
	}
	var ids []contextID
	for _, e := range entries {
		ids = append(ids, contextID{e.Context, e.ID})
	}
	return page(c, ids)
}

type subjectVersion struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func (c *call) uses() (uses []subjectVersion, err error) {
	e, err := c.entry()
	if err != nil {
		return nil, err
	}
	for _, v := range e.Uses {
		if c.scope().Has(v) && c.describes(v.Subject) {
			uses = append(uses, subjectVersion{v.Subject, v.Number})
		}
	}
	slices.SortFunc(uses, func(a, b subjectVersion) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	})
	return uses, nil
}

func versionsByID(c *call) ([]byte, error) {
	uses, err := c.uses()
	if err != nil {
		return nil, err
	}
	return page(c, uses)
}

func subjectsByID(c *call) ([]byte, error) {
	uses, err := c.uses()
	if err != nil {
		return nil, err
	}
	var subjects []string
	for _, use := range uses {
		subjects = append(subjects, use.Subject)
	}
	return page(c, slices.Compact(subjects))
}

// listedBytesMax bounds a list of schemas. The limit on the state does not, since that counts a text once however many subjects have it.
const listedBytesMax = 64 << 20

func listSchemas(c *call) ([]byte, error) {
	var all []shown
	for _, subject := range c.visibleSubjects(state.WithDeleted) {
		versions, _ := c.state.Versions(subject, c.scope())
		if c.flag("latestOnly") {
			versions = versions[max(len(versions)-1, 0):]
		}
		for _, v := range versions {
			all = append(all, shown{v.Subject, v.Number, v.ID, v.GUID, v.Content, v.Deleted})
		}
	}
	part, err := cut(c, all)
	if err != nil {
		return nil, err
	}
	var size int64
	for i, s := range part {
		if size += s.Bytes(); size > listedBytesMax {
			return nil, state.TooLarge.Errorf("These %d versions have more than %d MiB. Ask for them in parts, with offset and limit=%d, or by subjectPrefix", len(part), listedBytesMax>>20, i)
		}
	}
	return reply(part)
}

func listContexts(c *call) ([]byte, error) {
	contexts := []string{schema.DefaultContext}
	for _, subject := range c.visibleSubjects(state.WithDeleted) {
		context, _ := schema.SplitSubject(subject)
		contexts = append(contexts, context)
	}
	slices.Sort(contexts)
	return page(c, slices.DeleteFunc(slices.Compact(contexts), func(context string) bool { return !strings.HasPrefix(context, c.query.Get("contextPrefix")) }))
}

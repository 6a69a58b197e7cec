package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"sazava/registry/schema"
)

// A Record is one entry of the topic, in Confluent's format. A nil Value is a tombstone.
type Record struct{ Key, Value []byte }

// The types of key that are read. Others are passed over.
const (
	schemaKey, configKey, modeKey     = "SCHEMA", "CONFIG", "MODE"
	deleteSubjectKey, clearSubjectKey = "DELETE_SUBJECT", "CLEAR_SUBJECT"
)

// highestIDSubject keeps a context's highest id through compaction. To other registries it is the config of an unused subject.
const highestIDSubject = "__sazava_highest_id"

// key has its fields in Confluent's order, since compaction compares bytes.
type key struct {
	Type    string  `json:"keytype"`
	Subject *string `json:"subject,omitempty"`
	Version int32   `json:"version,omitempty"`
	Magic   int     `json:"magic"`
}

func keyOf(kind, subject string, version int32) []byte {
	k := key{Type: kind, Version: version}
	if subject != "" {
		k.Subject = &subject
	}
	if kind == schemaKey {
		k.Magic = 1
	}
	return encode(k)
}

type schemaValue struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
	ID      int32  `json:"id"`
	GUID    string `json:"md5,omitempty"`
	Content
	Deleted bool `json:"deleted"`
}

type configValue struct {
	Subject string `json:"subject,omitempty"`
	Config
	HighestID int32 `json:"highestId,omitempty"`
}

type modeValue struct {
	Subject string `json:"subject,omitempty"`
	Mode    Mode   `json:"mode"`
}

type deletionValue struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func (v *Version) record(deleted bool) Record {
	value := schemaValue{Subject: v.Subject, Version: v.Number, ID: v.ID, Content: v.Content, Deleted: deleted}
	if v.GUID != v.guid() {
		value.GUID = v.GUID.String()
	}
	return Record{keyOf(schemaKey, v.Subject, v.Number), encode(value)}
}

// tombstones removes an entry under every spelling of its key, or compaction would bring it back.
func (s *State) tombstones(kind, subject string, version int32) (records []Record) {
	own := keyOf(kind, subject, version)
	for _, other := range s.spellings[string(own)] {
		records = append(records, Record{Key: []byte(other)})
	}
	return append(records, Record{Key: own})
}

func (s *State) noteSpelling(own []byte, r Record) {
	if string(own) == string(r.Key) {
		return
	}
	others := slices.DeleteFunc(s.spellings[string(own)], func(other string) bool { return other == string(r.Key) })
	if r.Value != nil {
		others = append(others, string(r.Key))
	}
	if s.spellings[string(own)] = others; len(others) == 0 {
		delete(s.spellings, string(own))
	}
}

// Replay applies a record, and keeps none of its bytes. An error says what is wrong with it, and the State stays usable.
func (s *State) Replay(r Record) error {
	var k key
	if err := json.Unmarshal(r.Key, &k); err != nil {
		return fmt.Errorf("its key cannot be read: %w", err)
	}
	var subject string
	if k.Subject != nil {
		subject = schema.Beside("", *k.Subject)
	}
	switch k.Type {
	case schemaKey:
		s.noteSpelling(keyOf(k.Type, subject, k.Version), r)
		return s.replaySchema(subject, k.Version, r.Value)
	case configKey:
		s.noteSpelling(keyOf(k.Type, subject, 0), r)
		return s.replayConfig(subject, r.Value)
	case modeKey:
		s.noteSpelling(keyOf(k.Type, subject, 0), r)
		var value modeValue
		if r.Value == nil {
			delete(s.modes, subject)
		} else if err := json.Unmarshal(r.Value, &value); err != nil {
			return err
		} else {
			s.modes[subject] = value.Mode
		}
	case deleteSubjectKey:
		var value deletionValue
		if err := json.Unmarshal(r.Value, &value); err != nil && r.Value != nil {
			return err
		}
		for _, v := range s.subjects[subject] {
			v.Deleted = v.Deleted || v.Number <= value.Version
		}
	case clearSubjectKey:
		for _, v := range s.within(subject) {
			if v.Deleted && r.Value != nil {
				s.remove(v.Subject, v.Number)
			}
		}
	}
	return nil
}

func (s *State) replaySchema(subject string, number int32, encoded []byte) error {
	if encoded == nil {
		s.remove(subject, number)
		return nil
	}
	var value schemaValue
	err := json.Unmarshal(encoded, &value)
	context, _ := schema.SplitSubject(subject)
	// Records may have been written with the id, however little else can be read.
	s.highest[context] = max(s.highest[context], value.ID)
	if err != nil {
		return err
	} else if subject == "" || number < 1 || value.Text == "" {
		return errors.New("it lacks a subject, a version or a schema")
	}
	v := newVersion(subject, number, value.ID, value.Content, value.GUID)
	if v.Deleted = value.Deleted; s.put(v) {
		return fmt.Errorf("it gives the id %d to a second schema, version %d of %q, which is now served for that id", v.ID, number, subject)
	}
	return nil
}

func newVersion(subject string, number, id int32, c Content, guid string) *Version {
	e := &Entry{Content: c.tidy(), ID: id, digest: c.tidy().sum()}
	e.Context, _ = schema.SplitSubject(subject)
	if given, err := uuid.Parse(guid); err == nil {
		e.GUID = given
	} else {
		e.GUID = e.guid()
	}
	return &Version{Entry: e, Subject: subject, Number: number}
}

func (s *State) replayConfig(subject string, encoded []byte) error {
	var value configValue
	if err := json.Unmarshal(encoded, &value); err != nil && encoded != nil {
		return err
	}
	if context, bare := schema.SplitSubject(subject); bare == highestIDSubject {
		s.highest[context] = max(s.highest[context], value.HighestID)
		return nil
	}
	if old, ok := s.configs[subject]; ok {
		s.size.Bytes -= int64(versionOverhead + len(encode(old)))
	}
	if delete(s.configs, subject); encoded != nil {
		s.configs[subject] = value.Config
		s.size.Bytes += int64(versionOverhead + len(encode(value.Config)))
	}
	return nil
}

// erase deletes versions for good. Their contexts' highest ids are stored first.
func (s *State) erase(versions []*Version) (records []Record) {
	noted := map[string]bool{}
	for _, v := range slices.Backward(versions) {
		if !noted[v.Context] {
			subject := schema.JoinSubject(v.Context, highestIDSubject)
			value := configValue{subject, Config{Level: Backward}, s.highest[v.Context]}
			noted[v.Context], records = true, append(records, Record{keyOf(configKey, subject, 0), encode(value)})
		}
		records = append(records, s.tombstones(schemaKey, v.Subject, v.Number)...)
	}
	return records
}

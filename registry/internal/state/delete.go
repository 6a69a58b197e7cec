package state

import (
	"cmp"
	"slices"
)

// DeleteVersion returns the version, and the records that delete it.
func (s *State) DeleteVersion(subject string, number int32, permanently bool) (*Version, []Record, error) {
	scope := WithDeleted
	if number == Latest && !permanently {
		scope = Live
	}
	v, err := s.Version(subject, number, scope)
	switch {
	case err != nil:
		return nil, nil, err
	case v.Deleted && !permanently:
		return nil, nil, VersionSoftDeleted.Errorf("Subject '%s' Version %d was soft deleted. Set permanent=true to delete permanently", subject, v.Number)
	case !v.Deleted && permanently:
		return nil, nil, VersionNotSoftDeleted.Errorf("Subject '%s' Version %d was not deleted first before being permanently deleted", subject, v.Number)
	}
	if err := cmp.Or(s.checkWritable(subject), s.checkUnreferenced([]*Version{v}, permanently)); err != nil {
		return nil, nil, err
	} else if !permanently {
		return v, []Record{v.record(true)}, nil
	} else if len(s.subjects[subject]) == 1 {
		return v, append(s.erase([]*Version{v}), s.forget(subject)...), nil
	}
	return v, s.erase([]*Version{v}), nil
}

// DeleteSubject returns the versions, and the records that delete them.
func (s *State) DeleteSubject(subject string, permanently bool) ([]*Version, []Record, error) {
	all := s.subjects[subject]
	live, _ := s.Versions(subject, Live)
	switch {
	case len(all) == 0:
		return nil, nil, errNoSubject(subject)
	case len(live) == 0 && !permanently:
		return nil, nil, SubjectSoftDeleted.Errorf("Subject '%s' was soft deleted. Set permanent=true to delete permanently", subject)
	case len(live) > 0 && permanently:
		return nil, nil, SubjectNotSoftDeleted.Errorf("Subject '%s' was not deleted first before being permanently deleted", subject)
	}
	if err := cmp.Or(s.checkWritable(subject), s.checkUnreferenced(all, permanently)); err != nil {
		return nil, nil, err
	} else if permanently {
		return all, append(s.erase(all), s.forget(subject)...), nil
	}
	// Compaction keeps only the last of these, so it must cover what earlier ones did.
	deletion := Record{keyOf(deleteSubjectKey, subject, 0), encode(deletionValue{subject, all[len(all)-1].Number})}
	return live, append([]Record{deletion}, s.forget(subject)...), nil
}

// forget removes a subject's own settings, so that a new subject of that name starts afresh. An import goes on.
func (s *State) forget(subject string) (records []Record) {
	if _, ok := s.configs[subject]; ok {
		records = s.tombstones(configKey, subject, 0)
	}
	if s.modes[subject] == ReadWrite {
		records = append(records, s.tombstones(modeKey, subject, 0)...)
	}
	return records
}

// checkUnreferenced also protects a soft-deleted referrer from a permanent deletion, since its records can still be read.
func (s *State) checkUnreferenced(versions []*Version, permanently bool) error {
	going := map[*Version]bool{}
	for _, v := range versions {
		going[v] = true
	}
	for _, v := range versions {
		referrers := s.Referrers(v)
		if i := slices.IndexFunc(referrers, func(r *Version) bool { return !going[r] && (permanently || !r.Deleted) }); i >= 0 {
			return StillReferenced.Errorf("One or more references exist to version %d of '%s'. First delete, in the same way, the versions that have the id %d", v.Number, v.Subject, referrers[i].ID)
		}
	}
	return nil
}

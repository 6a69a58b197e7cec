package state

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sazava/registry/schema"
)

// A Level says which versions a new schema must go with. All but None may end in _TRANSITIVE.
type Level string

// A Mode says what may be written.
type Mode string

// The levels, the modes and the policies.
const (
	None, Backward, Forward, Full Level = "NONE", "BACKWARD", "FORWARD", "FULL"

	ReadWrite, ReadOnly, Import Mode = "READWRITE", "READONLY", "IMPORT"
	// ReadOnlyOverride, set for a context or the whole registry, outranks its subjects' own modes.
	ReadOnlyOverride Mode = "READONLY_OVERRIDE"

	Strict, Lenient = "STRICT", "LENIENT"
)

const subjectBytesMax = 1000

// A Config is the settings of a subject, a context or the whole registry. What is zero is not set.
type Config struct {
	Alias            string    `json:"alias,omitempty"`
	Normalize        *bool     `json:"normalize,omitempty"`
	ValidateFields   *bool     `json:"validateFields,omitempty"`
	ValidateRules    *bool     `json:"validateRules,omitempty"`
	Level            Level     `json:"compatibilityLevel,omitempty"`
	Policy           string    `json:"compatibilityPolicy,omitempty"`
	Group            string    `json:"compatibilityGroup,omitempty"`
	DefaultMetadata  *Metadata `json:"defaultMetadata,omitempty"`
	OverrideMetadata *Metadata `json:"overrideMetadata,omitempty"`
	DefaultRuleSet   *RuleSet  `json:"defaultRuleSet,omitempty"`
	OverrideRuleSet  *RuleSet  `json:"overrideRuleSet,omitempty"`
}

func (c Config) over(base Config) Config {
	return Config{
		cmp.Or(c.Alias, base.Alias), cmp.Or(c.Normalize, base.Normalize), cmp.Or(c.ValidateFields, base.ValidateFields), cmp.Or(c.ValidateRules, base.ValidateRules),
		cmp.Or(c.Level, base.Level), cmp.Or(c.Policy, base.Policy), cmp.Or(c.Group, base.Group),
		cmp.Or(c.DefaultMetadata, base.DefaultMetadata), cmp.Or(c.OverrideMetadata, base.OverrideMetadata),
		cmp.Or(c.DefaultRuleSet, base.DefaultRuleSet), cmp.Or(c.OverrideRuleSet, base.OverrideRuleSet),
	}
}

// CheckSubject refuses a name that cannot be stored. Settings may also be those of a context, or of "".
func CheckSubject(subject string, forSettings bool) error {
	context, bare := schema.SplitSubject(subject)
	switch {
	case len(subject) > subjectBytesMax, !utf8.ValidString(subject), strings.ContainsFunc(subject, unicode.IsControl), bare == "" && !forSettings:
		return InvalidSubject.Errorf("The subject %.200q is not valid: it needs 1 to %d bytes of text, and no control characters", subject, subjectBytesMax)
	case bare == ".", bare == "..":
		return InvalidSubject.Errorf("The subject %q is not valid: clients would take it for a step in a path", subject)
	case bare == highestIDSubject, bare == "__GLOBAL", bare == "__EMPTY", context == ".__GLOBAL", strings.HasPrefix(bare, AnyContext):
		return InvalidSubject.Errorf("The subject %q is reserved", subject)
	}
	return nil
}

func contextOf(subject string) string {
	context, _ := schema.SplitSubject(subject)
	return schema.JoinSubject(context, "")
}

// EffectiveConfig takes each setting from the subject, its context or the whole registry. Level and Normalize are set.
func (s *State) EffectiveConfig(subject string) Config {
	config := s.configs[subject].over(s.configs[contextOf(subject)]).over(s.configs[""]).over(Config{Level: Backward, Normalize: new(false)})
	config.Alias = s.configs[subject].Alias
	return config
}

// Config returns a subject's own settings or, if inherited, those in force.
func (s *State) Config(subject string, inherited bool) (Config, error) {
	own, ok := s.configs[subject]
	if !inherited && subject != "" && !ok {
		return own, NoOwnConfig.Errorf("Subject '%s' does not have subject-level compatibility configured", subject)
	}
	effective := s.EffectiveConfig(subject)
	if !inherited {
		return own.over(Config{Level: effective.Level}), nil
	} else if !*effective.Normalize {
		effective.Normalize = own.Normalize
	}
	return effective, nil
}

// Unalias returns the subject for which one stands.
func (s *State) Unalias(subject string) string {
	if alias := s.configs[subject].Alias; alias != "" {
		return schema.Beside(subject, alias)
	}
	return subject
}

// SetConfig changes the settings that are given, and keeps the others.
func (s *State) SetConfig(subject string, change Config) ([]Record, error) {
	level, transitive := strings.CutSuffix(string(change.Level), "_TRANSITIVE")
	switch {
	case !slices.Contains([]Level{Backward, Forward, Full}, Level(level)) && (transitive || level != "" && Level(level) != None):
		return nil, InvalidLevel.Errorf("Invalid compatibility level %q. Valid values are NONE, BACKWARD, FORWARD, FULL, and the last three with _TRANSITIVE", change.Level)
	case !slices.Contains([]string{"", Strict, Lenient}, change.Policy):
		return nil, InvalidLevel.Errorf("Invalid compatibility policy %q. Valid values are STRICT and LENIENT", change.Policy)
	case change == Config{}:
		return nil, InvalidLevel.Errorf(`The request names no setting. A level is given as {"compatibility": "FULL"}`)
	}
	if err := cmp.Or(CheckSubject(subject, true), s.checkWritable(subject)); err != nil {
		return nil, err
	}
	return []Record{{keyOf(configKey, subject, 0), encode(configValue{Subject: subject, Config: change.over(s.configs[subject])})}}, nil
}

// DeleteConfig returns the settings that it removes.
func (s *State) DeleteConfig(subject string) (Config, []Record, error) {
	old, err := s.Config(subject, false)
	if err != nil {
		return old, nil, errNoSubject(subject)
	} else if _, ok := s.configs[subject]; !ok {
		return old, nil, nil
	}
	return old, s.tombstones(configKey, subject, 0), s.checkWritable(subject)
}

// EffectiveMode returns the mode of the subject, of its context or of the whole registry.
func (s *State) EffectiveMode(subject string) Mode {
	modes := []Mode{s.modes[subject], s.modes[contextOf(subject)], s.modes[""], ReadWrite}
	if slices.Contains(modes, ReadOnlyOverride) {
		return ReadOnlyOverride
	}
	return cmp.Or(modes...)
}

func (s *State) checkWritable(subject string) error {
	if mode := s.EffectiveMode(subject); mode != ReadWrite && mode != Import {
		return NotPermitted.Errorf("Subject %s is in read-only mode", cmp.Or(subject, "(all)"))
	}
	return nil
}

// Mode returns a subject's own mode or, if inherited, the one in force.
func (s *State) Mode(subject string, inherited bool) (Mode, error) {
	if inherited || subject == "" {
		return s.EffectiveMode(subject), nil
	} else if s.modes[subject] == "" {
		return "", NoOwnMode.Errorf("Subject '%s' does not have subject-level mode configured", subject)
	}
	return s.modes[subject], nil
}

// SetMode, unless forced, enters Import only where no version is live, and then deletes the soft-deleted ones for good.
func (s *State) SetMode(subject string, mode Mode, force bool) (records []Record, err error) {
	if !slices.Contains([]Mode{ReadWrite, ReadOnly, ReadOnlyOverride, Import}, mode) {
		return nil, InvalidMode.Errorf("Invalid mode %q. Valid values are READWRITE, READONLY, READONLY_OVERRIDE and IMPORT", mode)
	} else if err := CheckSubject(subject, true); err != nil {
		return nil, err
	}
	if mode == Import && !force && s.EffectiveMode(subject) != Import {
		versions := s.within(subject)
		if slices.ContainsFunc(versions, Live.Has) {
			return nil, NotPermitted.Errorf("Cannot import since found existing subjects. Delete them, or set force=true")
		} else if err := s.checkUnreferenced(versions, true); err != nil {
			return nil, err
		}
		records = s.erase(versions)
	}
	return append(records, Record{keyOf(modeKey, subject, 0), encode(modeValue{subject, mode})}), nil
}

// DeleteMode returns the mode that it removes.
func (s *State) DeleteMode(subject string) (Mode, []Record, error) {
	if old, ok := s.modes[subject]; ok {
		return old, s.tombstones(modeKey, subject, 0), nil
	} else if subject == "" {
		return ReadWrite, nil, nil
	}
	return "", nil, errNoSubject(subject)
}

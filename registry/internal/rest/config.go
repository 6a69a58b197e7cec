package rest

import (
	"cmp"
	"encoding/json"
	"strings"

	"sazava/internal/security/acl"
	"sazava/registry/internal/state"
	"sazava/registry/schema"
)

// needSettings lets everyone read those of a context or of the whole registry.
func (c *call) needSettings(changing bool) error {
	switch _, bare := schema.SplitSubject(c.subject); {
	case bare == "" && changing:
		return c.needCluster(acl.ClusterAlterConfigs)
	case bare == "":
		return nil
	case changing:
		return c.need(acl.TopicAlterConfigs, c.subject)
	}
	return c.need(acl.TopicDescribe, c.subject)
}

func getConfig(c *call) ([]byte, error) {
	config, err := c.state.Config(c.subject, c.flag("defaultToGlobal"))
	if err := cmp.Or(c.needSettings(false), err); err != nil {
		return nil, err
	}
	return reply(config)
}

// A configChange names the level differently from a Config.
type configChange struct {
	state.Config
	Compatibility state.Level `json:"compatibility,omitempty"`
}

func setConfig(c *call) ([]byte, error) {
	change, err := decode[configChange](c)
	if err := cmp.Or(c.needSettings(true), err); err != nil {
		return nil, err
	}
	change.Level = state.Level(strings.ToUpper(string(cmp.Or(change.Compatibility, change.Level))))
	change.Policy = strings.ToUpper(change.Policy)
	records, err := c.state.SetConfig(c.subject, change.Config)
	if err != nil {
		return nil, err
	}
	change.Compatibility, change.Level = change.Level, ""
	// Metadata and rules may hold secrets.
	plain := change
	plain.DefaultMetadata, plain.OverrideMetadata, plain.DefaultRuleSet, plain.OverrideRuleSet = nil, nil, nil, nil
	logged, _ := json.Marshal(plain) // It holds only texts and flags.
	c.write(records, "changed the settings %s", logged)
	return reply(change)
}

func deleteConfig(c *call) ([]byte, error) {
	old, records, err := c.state.DeleteConfig(c.subject)
	if err := cmp.Or(c.needSettings(true), err); err != nil {
		return nil, err
	}
	c.write(records, "deleted the settings")
	return reply(old)
}

type modeBody struct {
	Mode state.Mode `json:"mode"`
}

func getMode(c *call) ([]byte, error) {
	mode, err := c.state.Mode(c.subject, c.flag("defaultToGlobal"))
	if err := cmp.Or(c.needSettings(false), err); err != nil {
		return nil, err
	}
	return reply(modeBody{mode})
}

func setMode(c *call) ([]byte, error) {
	body, err := decode[modeBody](c)
	if err := cmp.Or(c.needSettings(true), err); err != nil {
		return nil, err
	}
	if body.Mode = state.Mode(strings.ToUpper(string(body.Mode))); body.Mode == state.Import {
		if err := c.needCluster(acl.ClusterAlterConfigs); err != nil {
			return nil, err
		}
	}
	records, err := c.state.SetMode(c.subject, body.Mode, c.flag("force"))
	if err != nil {
		return nil, err
	}
	c.write(records, "set the mode %s", body.Mode)
	return reply(body)
}

func deleteMode(c *call) ([]byte, error) {
	old, records, err := c.state.DeleteMode(c.subject)
	if err := cmp.Or(c.needSettings(true), err); err != nil {
		return nil, err
	}
	c.write(records, "deleted the mode")
	return reply(modeBody{old})
}

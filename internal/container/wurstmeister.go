package container

import (
	"fmt"
	"strings"

	"sazava/internal/settings"
)

// runCommands gives the variables of wurstmeister/kafka that hold commands their effect.
func (d *draft) runCommands() error {
	for _, c := range []struct{ command, variable string }{
		{"HOSTNAME_COMMAND", "KAFKA_ADVERTISED_HOST_NAME"},
		{"PORT_COMMAND", ""},
		{"BROKER_ID_COMMAND", "KAFKA_BROKER_ID"},
		{"RACK_COMMAND", "KAFKA_BROKER_RACK"},
	} {
		if d.variables[c.command] == "" {
			continue
		}
		output, err := d.Run(d.variables[c.command])
		if output = strings.TrimSpace(output); err != nil {
			return fmt.Errorf("%s failed (%w): mend it, or give the value itself", c.command, err)
		} else if output == "" {
			return fmt.Errorf("%s printed nothing: mend it, or give the value itself", c.command)
		}
		for name, text := range d.variables {
			if strings.HasPrefix(name, "KAFKA_") {
				d.variables[name] = strings.ReplaceAll(text, "_{"+c.command+"}", output)
			}
		}
		if c.variable != "" && d.variables[c.variable] == "" {
			d.variables[c.variable] = output
		}
	}
	return nil
}

// siftTopics drops the entries of KAFKA_CREATE_TOPICS that cannot be read. No image stops for them, and most never read the variable.
func (d *draft) siftTopics() error {
	sound, faults := settings.SiftDeclaredTopics(strings.Trim(d.get("create.topics"), `"'`))
	for _, fault := range faults {
		d.note("%s: a topic is not created: %v", d.variable("create.topics"), fault)
	}
	d.take("create.topics")
	d.fallBack("create.topics", sound)
	return nil
}

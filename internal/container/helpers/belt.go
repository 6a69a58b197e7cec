package helpers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"sazava/internal/settings"
)

// belt is cub, dub and their successor ub, whose commands do not clash.
func belt(ctx context.Context, r *run) error {
	commands := map[string]helper{
		"kafka-ready": kafkaReady, "zk-ready": zooKeeperReady, "wait": portReady, "http-ready": urlReady,
		"sr-ready": serviceReady("/config"), "kr-ready": serviceReady("/topics"), "connect-ready": serviceReady("/"),
		"ksql-server-ready": serviceReady("/info"), "control-center-ready": serviceReady("/"),
		"ensure-topic": ensureTopics, "ensure": ensureVariable, "ensure-atleast-one": ensureVariable, "path": checkPath, "path-wait": awaitPath,
		"listeners": printListeners, "template": ownTemplate, "render-template": ownTemplate,
	}
	if len(r.args) == 0 || commands[r.args[0]] == nil {
		return fmt.Errorf("the commands are %s", strings.Join(slices.Sorted(maps.Keys(commands)), ", "))
	}
	command := commands[r.args[0]]
	r.args = r.args[1:]
	return command(ctx, r)
}

func ensureVariable(_ context.Context, r *run) error {
	for _, variable := range r.environ {
		if name, text, _ := strings.Cut(variable, "="); text != "" && slices.Contains(r.args, name) {
			return nil
		}
	}
	return fmt.Errorf("%s is required", strings.Join(r.args, " or "))
}

func checkPath(_ context.Context, r *run) error {
	if err := r.expect("PATH", "MODE"); err != nil {
		return err
	}
	mode, known := map[string]uint32{"exists": 0, "existence": 0, "executable": 1, "writable": 2, "readable": 4}[r.Arg(1)]
	if !known {
		return errors.New("the modes are exists, readable, writable and executable")
	}
	if err := syscall.Access(r.Arg(0), mode); err != nil {
		return fmt.Errorf("%q: %w", r.Arg(0), err)
	}
	return nil
}

func awaitPath(ctx context.Context, r *run) error {
	if err := r.expect("PATH", "TIMEOUT"); err != nil {
		return err
	}
	return await(ctx, r.Arg(1), func(context.Context) error {
		_, err := os.Stat(r.Arg(0))
		return err
	})
}

func printListeners(_ context.Context, r *run) error {
	if err := r.expect("ADVERTISED_LISTENERS"); err != nil {
		return err
	}
	var bound []string
	for _, l := range settings.ParseListeners(r.Arg(0)) {
		bound = append(bound, fmt.Sprintf("%s://0.0.0.0:%d", l.Name, l.Port))
	}
	if len(bound) == 0 {
		return fmt.Errorf("%q is not a list of NAME://host:port", r.Arg(0))
	}
	_, err := fmt.Fprintln(r.out, strings.Join(bound, ","))
	return err
}

// ownTemplate lets a copy of Confluent's configure step run: the templates of that
// image only turn variables into files, and Sazava reads the variables itself.
func ownTemplate(_ context.Context, r *run) error {
	if len(r.args) == 0 {
		return errors.New("the template is not named")
	}
	if _, err := os.Stat(r.args[0]); err == nil || path.Dir(r.args[0]) != "/etc/confluent/docker" {
		return fmt.Errorf("%q cannot be filled in, since this image has no template engine: give the settings as variables", r.args[0])
	}
	return nil
}

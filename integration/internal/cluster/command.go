package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Command runs the program as an operator would, with this cluster as its bootstrap servers. It returns the standard output.
func (c *Cluster) Command(ctx context.Context, args ...string) (string, error) {
	binary, err := Binary()
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stderr = append(slices.DeleteFunc(os.Environ(), isSetting), "SAZAVA_BOOTSTRAP_SERVER="+c.Bootstrap()), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("sazava %s: %w\n%s%s", strings.Join(args, " "), err, output, stderr.String())
	}
	return string(output), err
}

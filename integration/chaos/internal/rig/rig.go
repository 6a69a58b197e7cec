// Package rig gives processes networks and disks that can be broken.
//
// # Invariants
//
//   - Links, rules and mounts are made only inside the namespaces that Isolate
//     creates, so the kernel undoes them when the last process there ends,
//     however it ends.
//   - Only file systems that were made here are filled, frozen or shut down.
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// isolatedMark holds the id of the process that has isolated itself.
const isolatedMark = "SAZAVA_CHAOS_ISOLATED"

// Isolate starts this program again, in network and mount namespaces of its
// own, and returns nil there. An error says why that is not possible.
func Isolate() error {
	pid := strconv.Itoa(os.Getpid())
	if os.Getenv(isolatedMark) == pid {
		return nil
	}
	unshare := []string{"unshare", "--net", "--mount", "--propagation=private"}
	if err := run(slices.Concat(unshare, words("ip link add name near type veth peer name far"))...); err != nil {
		return err
	}
	path, pathErr := exec.LookPath(unshare[0])
	self, selfErr := os.Executable()
	if err := errors.Join(pathErr, selfErr); err != nil {
		return err
	}
	return syscall.Exec(path, slices.Concat(unshare, []string{self}, os.Args[1:]), append(os.Environ(), isolatedMark+"="+pid))
}

func requireIsolation() error {
	if os.Getenv(isolatedMark) != strconv.Itoa(os.Getpid()) {
		return errors.New("this process has no namespaces of its own")
	}
	return nil
}

func words(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }

func run(command ...string) error { return runAll(command) }

func runAll(commands ...[]string) error {
	for _, command := range commands {
		cmd := exec.Command(command[0], command[1:]...)
		// Ctrl-C must not cut the undoing of a fault short.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}

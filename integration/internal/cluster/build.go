package cluster

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var (
	sazavaBinary = sync.OnceValues(func() (string, error) {
		if given := os.Getenv("SAZAVA"); given != "" {
			return filepath.Abs(given)
		}
		return build("sazava", "./cmd/sazava")
	})
	etcdBinary = sync.OnceValues(func() (string, error) { return build("etcd", "go.etcd.io/etcd/server/v3") })
)

// Binary returns $SAZAVA, or else builds the program, once for each process.
func Binary() (string, error) { return sazavaBinary() }

// EtcdBinary builds etcd's server, once for each process.
func EtcdBinary() (string, error) { return etcdBinary() }

// build keeps its output, so that Go need not link again when nothing changed.
func build(name, pkg string) (string, error) {
	listed, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := strings.TrimSpace(string(listed))
	if err := visitSources(root); err != nil {
		return "", err
	}
	binary := filepath.Join(root, ".cache", name)
	// With one profile for both, etcd and the broker share their compiled packages.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-pgo=cmd/sazava/default.pgo", "-o", binary, pkg)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return binary, nil
}

// visitSources makes go test forget a cached pass when the program changes: it
// knows only of the files that the test itself has looked at.
func visitSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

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

// BinaryOf builds the program as it was at a commit of this repository.
func BinaryOf(commit string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	source := filepath.Join(root, ".cache", "source-"+filepath.Base(commit))
	if err := os.MkdirAll(source, 0o755); err != nil {
		return "", err
	}
	archive := source + ".tar"
	defer os.Remove(archive)
	for _, words := range [][]string{{"git", "archive", "--output", archive, "--end-of-options", commit}, {"tar", "-xf", archive, "-C", source}} {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = root
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("checking out %s, which needs the repository's history: %w\n%s", commit, err, output)
		}
	}
	return compile(root, source, "sazava-"+filepath.Base(commit), "./cmd/sazava")
}

func moduleRoot() (string, error) {
	listed, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	return strings.TrimSpace(string(listed)), nil
}

func build(name, pkg string) (string, error) {
	root, err := moduleRoot()
	if err == nil {
		err = visitSources(root)
	}
	if err != nil {
		return "", err
	}
	return compile(root, root, name, pkg)
}

// compile keeps its output, so that Go need not link again when nothing changed.
func compile(root, source, name, pkg string) (string, error) {
	binary := filepath.Join(root, ".cache", name)
	// With one profile for all programs, they share their compiled packages.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-pgo="+filepath.Join(root, "cmd/sazava/default.pgo"), "-o", binary, pkg)
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0")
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

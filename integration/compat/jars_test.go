//go:build compat

// Package compat runs Kafka's own tools and clients, kcat, and the quick starts
// in the docs against the built binary.
//
// # Invariants
//
//   - A test asserts what a program achieved, not only that it exited with 0.
//   - A missing program fails the test: nothing is skipped.
//   - Every process that a test starts has ended when the test has.
package compat

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// A jarSet is one class path, and a profile of testdata/pom.xml.
type jarSet string

const (
	kafkaJars     jarSet = "kafka"      // Kafka 4.4: the tools, the client, Streams and the broker
	kafka3Jars    jarSet = "kafka-3"    // the broker of Kafka 3.9
	connectJars   jarSet = "connect"    // Connect and MirrorMaker 4.3.1
	oldClientJars jarSet = "old-client" // the Java client 2.1.0
	avroJars      jarSet = "avro"       // Apache Avro's library
)

var fetching sync.Mutex

// classPath returns the jars of a set: Kafka's from KAFKA_HOME if that is set,
// and otherwise from Maven Central, through the user's cache directory.
func classPath(t *testing.T, set jarSet) string {
	t.Helper()
	if home := os.Getenv("KAFKA_HOME"); home != "" && set == kafkaJars {
		if jars, _ := filepath.Glob(filepath.Join(home, "libs", "kafka-tools-*.jar")); len(jars) == 0 {
			t.Fatalf("KAFKA_HOME is %q, which has no libs/kafka-tools-*.jar", home)
		}
		return filepath.Join(home, "libs", "*")
	}
	fetching.Lock()
	defer fetching.Unlock()
	dir, err := fetchJars(set)
	if err != nil {
		t.Fatalf("fetching the %s jars: %v", set, err)
	}
	return filepath.Join(dir, "*")
}

func fetchJars(set jarSet) (string, error) {
	const pomPath = "testdata/pom.xml"
	pom, err := os.ReadFile(pomPath)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "sazava", fmt.Sprintf("jars-%s-%.6x", set, sha256.Sum256(pom)))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	// The directory takes its name only when whole, so an interrupted fetch is repeated.
	partial := fmt.Sprintf("%s.partial-%d", dir, os.Getpid())
	defer os.RemoveAll(partial)
	maven := exec.Command("mvn", "--batch-mode", "--quiet", "--file", pomPath, "--activate-profiles", string(set),
		"dependency:copy-dependencies", "-DoutputDirectory="+partial)
	if output, err := maven.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return dir, os.Rename(partial, dir)
}

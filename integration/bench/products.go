package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

type kind int

const (
	sazavaKind kind = iota
	kafkaKind
	bareKind
	// diskKind runs no process: the benchmark writes the files itself.
	diskKind
)

// A product is a broker that can be measured: one column of a table.
type product struct {
	name string
	kind kind
	// binary is Sazava's. kafkaHome holds Kafka's broker and tools, if it is set.
	binary, kafkaHome string
	// scale multiplies the work of a suite that compares Sazava with itself.
	scale    int
	settings []string
	// profiles is where Sazava's profiles go, if anywhere.
	profiles string
}

const kafkaName = "Kafka"

// serve returns the command that is given a settings file.
func (p product) serve() ([]string, error) {
	switch p.kind {
	case kafkaKind:
		return []string{filepath.Join(p.kafkaHome, "bin", "kafka-server-start.sh")}, nil
	case bareKind:
		self, err := os.Executable()
		return []string{self, "-" + bareFlag}, err
	}
	binary, err := filepath.Abs(p.binary)
	return []string{binary, "serve"}, err
}

// stoppedCleanly judges how a process ended after SIGTERM. A JVM's status names the signal even after a clean stop.
func (p product) stoppedCleanly(err error) bool {
	const terminated = 143
	exit, exited := errors.AsType[*exec.ExitError](err)
	return err == nil || p.kind == kafkaKind && exited && exit.ExitCode() == terminated
}

func alone(sazava product) []product { return []product{sazava} }

func besideKafka(sazava product) []product {
	if sazava.kafkaHome == "" {
		return alone(sazava)
	}
	return []product{sazava, {name: kafkaName, kind: kafkaKind, kafkaHome: sazava.kafkaHome, scale: 1}}
}

func besideBare(sazava product) []product {
	sazava.settings = []string{"log.write.caching=true"} // The bare server does not sync either.
	return []product{sazava, {name: "Bare server", kind: bareKind, scale: 1}}
}

// besideItself compares Sazava at some scale with Sazava at another.
func besideItself(name string, scale int, baseName string, baseScale int) func(product) []product {
	return func(sazava product) []product {
		base := sazava
		sazava.name, sazava.scale, base.name, base.scale = name, scale, baseName, baseScale
		return []product{sazava, base}
	}
}

// cachingBesideKafka has Sazava promise no more than Kafka does.
func cachingBesideKafka(sazava product) []product {
	sazava.settings = []string{"log.write.caching=true"}
	return besideKafka(sazava)
}

// besideSyncingKafka has Kafka promise as much as Sazava does.
func besideSyncingKafka(sazava product) []product {
	products := besideKafka(sazava)
	if len(products) > 1 {
		products[1].settings = []string{"log.flush.interval.messages=1"}
	}
	return products
}

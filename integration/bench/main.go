// Command bench measures Sazava and, given KAFKA_HOME, Apache Kafka from the
// same settings in the same run, and prints both with their ratios.
//
// # Invariants
//
//   - One cluster runs at a time, on loopback, and every load ends by itself.
//   - A figure is the median of a measure's last three samples, and Kafka's are
//     taken only after its JIT compiler has had time to warm up.
//   - Any error from a broker fails the run: no figure comes from a load that limped.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"syscall"
)

func main() {
	binary := flag.String("sazava", "bin/sazava", "the binary to measure")
	suitesText := flag.String("suites", "", "run only the suites that match: one, many, three, failover")
	loadsText := flag.String("loads", "", "run only the loads that match, such as 'single|16k'")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *suitesText, *loadsText)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, binary, suitesText, loadsText string) error {
	wantSuite, suitesErr := regexp.Compile(suitesText)
	wantLoad, loadsErr := regexp.Compile(loadsText)
	if err := errors.Join(suitesErr, loadsErr); err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark reads CPU time and memory from /proc, and so needs Linux")
	}
	kafkaHome := os.Getenv("KAFKA_HOME")
	products := []product{{name: "Sazava", binary: binary, kafkaHome: kafkaHome}}
	if kafkaHome != "" {
		products = append(products, product{name: "Kafka", isKafka: true, kafkaHome: kafkaHome})
	} else {
		log.Print("KAFKA_HOME is not set: measuring Sazava alone, and without the Java tools")
	}
	for _, suite := range suites() {
		if !wantSuite.MatchString(suite.name) {
			continue
		}
		var results []*samples
		for _, p := range products {
			log.Printf("%s: %s", suite.title, p.name)
			result, err := measure(ctx, p, suite, wantLoad)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", suite.title, p.name, err)
			}
			results = append(results, result)
		}
		fmt.Print(report(suite.title, results))
	}
	return nil
}

func measure(ctx context.Context, p product, suite suite, wantLoad *regexp.Regexp) (_ *samples, err error) {
	s, err := launch(ctx, p, suite.nodes, wantLoad)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	return &s.samples, suite.run(ctx, s)
}

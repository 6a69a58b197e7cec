// Command bench measures Sazava and, given KAFKA_HOME, Apache Kafka from the
// same settings in the same run, and prints both with their ratios.
//
// # Invariants
//
//   - One cluster is under load at a time, on loopback, and every load ends by itself.
//   - The brokers take turns in the rounds that count, since the machine drifts by more than some ratios.
//   - Both brokers run on their runtime's defaults.
//   - The figure of a load that runs in rounds is the median of its last three
//     samples, and Kafka's come after its JIT compiler has had time to warm up.
//     The Java and command-line tools and the group of 500 likewise give the
//     median of three after a warm-up, failover of three kills, and ACLs of nine turns.
//   - The rest are single samples: time to ready, resident memory, the other
//     figures of 5,000 partitions, and all of growth, crowd and flood.
//   - Any error from a broker costs its suite the table: no figure comes from a load that limped.
//   - A failed suite, a missed target or a target that was never measured fails
//     the run, but only after the other suites and the chart.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// A plan is what the flags ask for.
type plan struct {
	binary, suites, loads string
	chart, profiles       string
}

func main() {
	var p plan
	var names []string
	for _, s := range suites() {
		names = append(names, s.name)
	}
	flag.StringVar(&p.binary, "sazava", "bin/sazava", "the binary to measure")
	flag.StringVar(&p.suites, "suites", "", "run only the suites that match: "+strings.Join(names, ", "))
	flag.StringVar(&p.loads, "loads", "", "run only the loads that match, such as 'single|16k'")
	flag.StringVar(&p.chart, "chart", "", "draw the ratios to Kafka in this SVG file")
	flag.StringVar(&p.profiles, "profiles", "", "write Sazava's CPU, mutex and block profiles to this directory, which slows it")
	bare := flag.String(bareFlag, "", "be the bare server, with this settings file")
	flag.Parse()
	if *bare != "" {
		log.Fatal(serveBare(*bare))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := p.run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (p plan) run(ctx context.Context) error {
	wantSuite, suitesErr := regexp.Compile(p.suites)
	wantLoad, loadsErr := regexp.Compile(p.loads)
	if err := errors.Join(suitesErr, loadsErr, checkUntuned(os.Getenv)); err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark reads CPU time and memory from /proc, and so needs Linux")
	}
	sazava := product{name: "Sazava", binary: p.binary, kafkaHome: os.Getenv("KAFKA_HOME"), scale: 1, profiles: p.profiles}
	if sazava.kafkaHome == "" {
		log.Print("KAFKA_HOME is not set: measuring Sazava alone, and without the Java tools")
	}
	chosen := slices.DeleteFunc(suites(), func(s suite) bool { return !wantSuite.MatchString(s.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("no suite matches %q", p.suites)
	}
	return p.report(ctx, os.Stdout, chosen, func(s suite) (table, error) { return compare(ctx, s, sazava, wantLoad) })
}

// report prints each suite's table and draws the chart, and only then fails for what broke or was missed.
func (p plan) report(ctx context.Context, out io.Writer, chosen []suite, run func(suite) (table, error)) error {
	var tables []table
	var failures []error
	for _, suite := range chosen {
		t, err := run(suite)
		if ctx.Err() != nil {
			return errors.Join(append(failures, ctx.Err())...)
		}
		if err != nil {
			log.Print(err)
			failures = append(failures, err)
			continue
		}
		fmt.Fprint(out, t.markdown())
		tables = append(tables, t)
	}
	if p.chart != "" {
		failures = append(failures, os.WriteFile(p.chart, []byte(chart(tables)), 0o644))
	}
	return errors.Join(append(failures, checkTargets(tables))...)
}

func compare(ctx context.Context, suite suite, sazava product, wantLoad *regexp.Regexp) (table, error) {
	t := table{title: suite.title, targets: targets()[suite.name]}
	var works []func(pass func() bool) error
	for i, contender := range suite.contenders(sazava) {
		t.results = append(t.results, nil)
		works = append(works, func(pass func() bool) (err error) {
			log.Printf("%s: %s", suite.title, contender.name)
			if t.results[i], err = measure(ctx, contender, suite, wantLoad, pass); err != nil {
				return fmt.Errorf("%s, %s: %w", suite.title, contender.name, err)
			}
			return nil
		})
	}
	return t, takeTurns(works)
}

func measure(ctx context.Context, p product, suite suite, wantLoad *regexp.Regexp, pass func() bool) (_ *samples, err error) {
	s, err := launch(ctx, p, suite.nodes, wantLoad)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	s.pass = pass
	return &s.samples, suite.run(ctx, s)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sazava/integration/chaos/internal/history"
	"sazava/integration/chaos/internal/load"
	"sazava/integration/internal/cluster"
)

// shortestJudged is long enough for caches and buffers to have filled.
const shortestJudged = 15 * time.Minute

// A sample is what a node holds while the cluster is whole.
type sample struct {
	megabytes, goroutines float64
	// files is the descriptors but for cached, which is one for each open segment or index.
	files, cached float64
}

func (s sample) String() string {
	return fmt.Sprintf("%.1f MB, %.0f goroutines, %.0f files and %.0f cached", s.megabytes, s.goroutines, s.files, s.cached)
}

// sample also notes what it finds in the history.
func (s *site) sample(ctx context.Context) (map[int32]sample, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	samples := map[int32]sample{}
	for _, n := range s.Nodes {
		if err := load.Await(ctx, func() (err error) { samples[n.ID], err = scrape(ctx, n); return err }); err != nil {
			return nil, fmt.Errorf("sampling node %d: %w", n.ID, err)
		}
		s.journal.Log(history.Event{Call: history.Sample, Client: fmt.Sprint("node", n.ID), Note: samples[n.ID].String()}, history.OK, nil)
	}
	return samples, nil
}

func scrape(ctx context.Context, n *cluster.Node) (sample, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.Setting("http.listener")+"/metrics", nil)
	if err != nil {
		return sample{}, err
	}
	// With no proxy, and no idle connection to count.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return sample{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	metric := func(name string) float64 {
		_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
		line, _, _ := strings.Cut(rest, "\n")
		value, parseErr := strconv.ParseFloat(line, 64)
		if parseErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, parseErr))
		}
		return value
	}
	cached := float64(cachedFiles(n))
	s := sample{metric("process_resident_memory_bytes") / 1e6, metric("go_goroutines"), metric("process_open_fds") - cached, cached}
	return s, err
}

// cachedFiles grows with the data, which the scrubber keeps reading. A second
// descriptor for a file, or one for a file that has gone, is not among them.
func cachedFiles(n *cluster.Node) int {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", n.PID())) // the pattern is well-formed
	open := map[string]bool{}
	for _, descriptor := range descriptors {
		path, _ := os.Readlink(descriptor) // it may have been closed since
		if slices.Contains([]string{".log", ".index", ".timeindex", ".txnindex"}, filepath.Ext(path)) {
			open[path] = true
		}
	}
	return len(open)
}

// flat compares the medians of the first and the last third. The margins are
// below what one goroutine, one file or 100 kB leaked for each fault would add in an hour.
func flat(samples []sample) (early, late sample, err error) {
	third := len(samples) / 3
	if third < 5 {
		return early, late, fmt.Errorf("%d samples are too few to show a trend", len(samples))
	}
	early, late = median(samples[:third]), median(samples[len(samples)-third:])
	if late.megabytes > early.megabytes+10 || late.goroutines > early.goroutines+20 || late.files > early.files+20 {
		err = fmt.Errorf("a leak: %v became %v", early, late)
	}
	return early, late, err
}

func median(samples []sample) sample {
	of := func(field func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, field(s))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		of(func(s sample) float64 { return s.megabytes }),
		of(func(s sample) float64 { return s.goroutines }),
		of(func(s sample) float64 { return s.files }),
		of(func(s sample) float64 { return s.cached }),
	}
}

package adopt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

var errUndoing = errors.New("the directories are half given back to Kafka: finish that with `sazava adopt --undo`")

// Run adopts the directories that are Kafka's, or finishes an adoption. It returns nil if there was nothing to do.
func Run(ctx context.Context, o Options) (*Report, error) {
	n := look(o)
	if n.undoing() {
		return nil, errUndoing
	} else if len(n.ownedBy(kafka)) == 0 {
		return nil, nil
	}
	n, unlock, err := n.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	began := time.Now()
	n.Logger.Info().Strs("data", o.Settings.LogDirs).Msg("adopting Kafka's directories")
	s, err := n.survey(ctx, began)
	if err != nil {
		return nil, err
	}
	if !n.decided {
		if err := n.keep(ctx); err != nil {
			return nil, err
		}
	}
	if err := n.convert(ctx, s.seed); err != nil {
		return nil, fmt.Errorf("adopting Kafka's directories, which the next start will finish: %w", err)
	}
	for _, note := range s.report.Notes {
		n.Logger.Warn().Msg(note)
	}
	r := &s.report
	n.Logger.Info().Str("cluster", r.ClusterID).Int("topics", r.Topics).Int("logs", r.Logs).Bool("cleanStop", r.Clean).
		Stringer("wayBackFor", r.WayBack).Stringer("took", time.Since(began).Round(time.Millisecond)).Msg("adopted Kafka's directories")
	return r, nil
}

// Check returns what Run would. It changes nothing and takes no lock, so it can be run beside Kafka.
func Check(ctx context.Context, o Options) (*Report, error) {
	n := look(o)
	switch {
	case n.undoing():
		return nil, errUndoing
	case len(n.ownedBy(kafka)) == 0:
		return nil, nil
	case n.unreadable != nil:
		return nil, n.unreadable
	}
	running := n.checkKafkaStopped()
	if running != nil && !errors.Is(running, errKafkaRuns) {
		return nil, running
	}
	s, err := n.survey(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	s.report.Running = running != nil
	return &s.report, nil
}

// CheckAdopted says why Run has had nothing to do, unless that is because the directories are Sazava's.
func CheckAdopted(o Options) error {
	n := look(o)
	if n.unreadable == nil && len(n.ownedBy(sazava)) == 0 {
		return fmt.Errorf("%q holds nothing of Kafka's: give the settings that Kafka ran with, or set log.dirs", strings.Join(o.Settings.LogDirs, ","))
	}
	return n.unreadable
}

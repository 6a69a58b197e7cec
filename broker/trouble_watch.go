package broker

import (
	"context"
	"sync"

	"sazava/internal/trouble"
)

// watchTroubles starts early, so that a node that cannot join its cluster says so.
func (b *Broker) watchTroubles() {
	b.troubles.Static, b.troubles.Logins = b.static, b.logins
	b.monitor.board = trouble.NewBoard(b.troubles.Conditions(), b.log)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.monitor.board.Run(ctx) })
	b.monitor.stopBoard = func() {
		cancel()
		running.Wait()
	}
	b.onClose(b.monitor.stopBoard)
}

// publicTroubles returns a line for each trouble, for callers who have not logged in.
func (b *Broker) publicTroubles() (lines []string) {
	for _, report := range b.monitor.board.Reports() {
		if !b.namesInMetrics() {
			report.Detail = ""
		}
		lines = append(lines, report.String())
	}
	return lines
}

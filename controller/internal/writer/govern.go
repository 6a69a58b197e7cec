package writer

import (
	"github.com/rs/zerolog"

	"sazava/controller/internal/store"
	"sazava/internal/core/layout"
	"sazava/internal/core/reconcile"
	"sazava/internal/metadata"
)

// office is what the controller remembers between rounds. It only saves work.
type office struct {
	// announced is the broker epoch at which this broker last wrote the controller key.
	announced int64
	settled   *metadata.Image
	rebalance bool
}

// govern adds the controller's work to a round, if this broker is the controller.
func (w *Writer) govern(r *round) {
	own := w.Own(r.image)
	if own == nil || r.image.ControllerID() != own.ID {
		w.office = office{}
		return
	}
	// The oldest registration stays the oldest for as long as it exists.
	fence := store.Guard{Key: layout.BrokerKey(own.ID), Revision: own.Epoch, Created: true}
	plan := reconcile.Make(reconcile.Input{
		Image: r.image, Settled: w.office.settled, Settings: r.settings, Rebalance: w.office.rebalance,
	})
	if len(plan.Writes) == 0 {
		w.office.settled, w.office.rebalance = r.image, false
	}
	for _, write := range plan.Writes[:min(len(plan.Writes), maxRoundWrites)] {
		w.addWrite(r, write, nil, fence)
	}
	for _, b := range plan.Admit {
		r.add(admission(b, fence), func(bool) {})
	}
	if w.office.announced != own.Epoch {
		w.office.announced = own.Epoch
		announcement := store.Op{Key: layout.ControllerKey, Value: layout.Signature(own.ID), Lease: own.Lease}
		r.add(store.Txn{Guards: []store.Guard{fence}, Ops: []store.Op{announcement}}, func(bool) {})
		if len(r.image.KnownBrokers()) > 1 {
			w.Logger.Info().Msg("this broker is now the controller")
		}
	}
}

func admission(joining *metadata.Broker, fence store.Guard) store.Txn {
	b := *joining
	b.State, b.Loss = metadata.Ready, metadata.LostNothing
	return store.Txn{
		Guards: []store.Guard{fence, {Key: layout.BrokerKey(b.ID), Revision: b.Revision}},
		Ops: []store.Op{
			{Key: layout.BrokerKey(b.ID), Value: layout.Broker(&b), Lease: b.Lease},
			{Key: layout.KnownKey(b.ID), Value: layout.Known(&b, b.Epoch)},
		},
	}
}

// maxNamed bounds the partitions that one log line names.
const maxNamed = 10

// report logs a round's changes of leader, one line for each kind.
func (w *Writer) report(stored []reconcile.Write) {
	var offline []reconcile.Write
	elected := map[metadata.Election][]reconcile.Write{}
	for _, write := range stored {
		switch write.After.Leader {
		case write.Before.Leader:
		case metadata.NoLeader:
			offline = append(offline, write)
		default:
			elected[write.After.Election] = append(elected[write.After.Election], write)
		}
	}
	w.logWrites(zerolog.InfoLevel, elected[metadata.CleanElection], "elected new leaders")
	w.logWrites(zerolog.WarnLevel, elected[metadata.BestLogElection],
		"elected the longest logs after all in-sync replicas crashed; records that none had synced may be lost")
	w.logWrites(zerolog.WarnLevel, elected[metadata.UncleanElection], "elected leaders that were out of sync; acknowledged records may be lost")
	w.logWrites(zerolog.WarnLevel, offline, "partitions are offline until a replica that has all their records is back")
}

func (w *Writer) logWrites(level zerolog.Level, writes []reconcile.Write, message string) {
	if len(writes) == 0 {
		return
	}
	var names []string
	for _, write := range writes[:min(len(writes), maxNamed)] {
		names = append(names, metadata.TopicPartition{Topic: write.Topic.Name, Partition: write.Index}.String())
	}
	w.Logger.WithLevel(level).Int("count", len(writes)).Strs("partitions", names).Msg(message)
}

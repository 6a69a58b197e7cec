package simulation

import (
	"fmt"
	"slices"
	"time"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

// A transactor runs transactions in the protocol of KIP-890. It may abort or
// restart while its writes are still on their way.
type transactor struct {
	*client
	// id is its transactional id and its group.
	id       string
	producer txn.Producer
	// current is nil between transactions.
	current *transaction
	// floor is the number of the last transaction that is known to be committed.
	floor int64
}

func (w *world) newTransactor() *transactor {
	return &transactor{client: w.newClient(), id: fmt.Sprint("txn", len(w.work.clients)), producer: txn.NoProducer()}
}

type producerDecision = func(*txn.Machine, int64, time.Time) (txn.Producer, shard.Decision, error)

func (t *transactor) askCoordinator(kind string, decide producerDecision, done func(txn.Producer, error)) {
	call(t.w, t.w.ask(kind, txnPart), func(p *process, reply func(txn.Producer, error)) {
		var next txn.Producer
		p.transactions.decide(func(m *txn.Machine, now time.Time) (d shard.Decision, err error) {
			t.w.work.values++
			next, d, err = decide(m, 1000+int64(t.w.work.values), now)
			return d, err
		}, func(err error) { reply(next, err) })
	}, done)
}

func (t *transactor) askInit(done func(txn.Producer, error)) {
	req := txn.Init{TransactionalID: t.id, Timeout: txnTimeout, Current: t.producer}
	t.askCoordinator("init", func(m *txn.Machine, fresh int64, now time.Time) (txn.Producer, shard.Decision, error) {
		return m.Init(req, fresh, now)
	}, done)
}

func (t *transactor) askEnd(tx *transaction, commit bool, done func(txn.Producer, error)) {
	req := txn.End{TransactionalID: t.id, Producer: tx.producer, Commit: commit, V2: true}
	tx.commitAsked = tx.commitAsked || commit
	t.askCoordinator("end", func(m *txn.Machine, fresh int64, now time.Time) (txn.Producer, shard.Decision, error) {
		return m.End(req, fresh, now)
	}, func(next txn.Producer, err error) {
		if err == nil {
			t.w.decided(tx, outcomeOf(commit))
		}
		done(next, err)
	})
}

// askWrite writes b to a data partition, or else the transaction's offset.
func (t *transactor) askWrite(tx *transaction, part int, b batch.Batch, done func(int64, error)) {
	call(t.w, t.w.ask("write", part), func(p *process, reply func(int64, error)) {
		r := p.replica(part)
		p.verify(r, t.id, tx.producer, func(guard producers.Guard, err error) {
			switch {
			case err != nil:
				reply(-1, err)
			case part == offsetsPart:
				in := shard.Transaction{ProducerID: tx.producer.ID, ProducerEpoch: tx.producer.Epoch, Guard: uint64(guard), V2: true}
				p.commitOffset(t.id, tx.number, &in, reply)
			default:
				p.append(r, partition.Write{Records: b, AcksAll: true, Guard: guard, TransactionV2: true}, reply)
			}
		})
	}, func(offset int64, err error) {
		if err == nil && part != offsetsPart {
			t.w.acknowledged(part, b, offset)
		}
		done(offset, err)
	})
}

func (t *transactor) open() *transaction {
	o := &t.w.oracle
	if !o.forfeit && slices.ContainsFunc(o.transactions, func(old *transaction) bool { return old.producer == t.producer }) {
		t.w.fail(atomicity, "%v is handed out for a second transaction", t.producer)
	}
	t.current = &transaction{producer: t.producer, number: int64(len(o.transactions) + 1)}
	o.transactions = append(o.transactions, t.current)
	return t.current
}

func (t *transactor) batchFor(tx *transaction) batch.Batch {
	return t.w.newBatch(&batch.Producer{ID: tx.producer.ID, Epoch: tx.producer.Epoch, Transactional: true}, 1)
}

func (t *transactor) init() {
	t.current = nil
	t.askInit(func(next txn.Producer, err error) {
		if err == nil {
			t.producer = next
			t.rest(t.begin)
			return
		}
		if isFenced(err) {
			t.producer = txn.NoProducer()
		}
		t.retry(t.init)
	})
}

func (t *transactor) begin() {
	w, tx, parts := t.w, t.open(), []int{data0, data1, offsetsPart}
	if w.scratch != 0 && w.state(w.scratch) != nil {
		parts = append(parts, w.scratch)
	}
	left := len(parts)
	for _, part := range parts {
		t.write(tx, part, t.batchFor(tx), func() {
			if left--; left == 0 {
				t.end(tx, w.chance(0.8))
			}
		})
	}
	if w.work.closing || !w.chance(0.3) {
		return
	}
	w.after(w.upTo(200*ms>>w.rand.IntN(6)), nil, func() {
		switch {
		case t.current != tx:
		case w.chance(0.6):
			t.end(tx, false)
		case w.chance(0.5):
			t.producer = txn.NoProducer()
			fallthrough
		default:
			t.init()
		}
	})
}

func (t *transactor) write(tx *transaction, part int, b batch.Batch, done func()) {
	t.askWrite(tx, part, b, func(_ int64, err error) {
		switch {
		case t.current != tx:
		case err == nil:
			done()
		case isFenced(err):
			t.init()
		default:
			t.retry(func() { t.write(tx, t.w.latest(part), b, done) })
		}
	})
}

func (t *transactor) end(tx *transaction, commit bool) {
	t.current = nil
	t.askEnd(tx, commit, func(next txn.Producer, err error) {
		switch {
		case err == nil:
			if t.producer = next; commit {
				t.floor = tx.number
				t.succeed()
			}
			t.rest(t.readBack)
		case isFenced(err):
			t.init()
		default:
			t.retry(func() { t.end(tx, commit) })
		}
	})
}

// readBack shows that the group's offset is that of a committed transaction.
func (t *transactor) readBack() {
	t.w.fetchOffset(t.id, t.floor, func(number int64, err error) {
		if o := &t.w.oracle; err == nil && number > 0 && !o.forfeit {
			if tx := o.transactions[number-1]; tx.outcome != committed {
				t.w.fail(atomicity, "group %s shows the offset of %v, which is %v", t.id, tx.producer, tx.outcome)
			}
			t.floor = max(t.floor, number)
		}
		t.rest(t.begin)
	})
}

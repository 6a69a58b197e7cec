package simulation

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"sazava/controller/keys"
	"sazava/internal/metadata"
)

const minISRSetting = "min.insync.replicas"

// etcd is one linearizable store, with transactions, leases and watches.
type etcd struct {
	w    *world
	keys map[string]keys.Entry
	// view is read from the keys once, and shared by all watchers.
	view keys.View
	// leases has the expiry of each, from 1 on, or 0 once it is gone.
	leases []time.Duration
}

func (e *etcd) init(w *world) {
	*e = etcd{w: w, keys: map[string]keys.Entry{}, view: keys.View{Image: &metadata.Image{}}, leases: []time.Duration{0}}
	e.setMinISR(w.minISR)
	if w.journal {
		e.write([]keys.Op{{Key: keys.ClusterKey, Value: keys.Cluster{ClusterID: "cluster", StoreID: "store", Level: metadata.Level2}.Value()}})
	}
}

func (e *etcd) setMinISR(n int) {
	key := keys.ConfigKey(metadata.ConfigResource{Kind: metadata.ConfigCluster})
	e.write([]keys.Op{{Key: key, Value: keys.Configs(map[string]string{minISRSetting: strconv.Itoa(n)})}})
}

func (e *etcd) createTopics() {
	e.write([]keys.Op{
		creation(data0, []int32{1, 2, 3}, []int32{2, 3, 1}),
		e.w.prunedCreation([]int32{1, 3, 2}),
		creation(offsetsPart, []int32{3, 1, 2}),
		creation(txnPart, []int32{e.w.brokers, 2, 1}),
	})
}

func creation(part int, assignment ...[]int32) keys.Op {
	topic := metadata.Topic{Name: nameOf(part).Topic, ID: idOf(part), Assignment: assignment}
	return keys.Op{Key: keys.TopicKey(topic.Name), Value: keys.Topic(&topic)}
}

// commit applies, in one revision, the transactions whose guards hold.
func (e *etcd) commit(txns ...keys.Txn) []bool {
	held := make([]bool, len(txns))
	var ops []keys.Op
	for i, txn := range txns {
		leaseGone := slices.ContainsFunc(txn.Ops, func(op keys.Op) bool { return op.Lease != 0 && e.leases[op.Lease] == 0 })
		if held[i] = !leaseGone && !slices.ContainsFunc(txn.Guards, e.breaks); held[i] {
			ops = append(ops, txn.Ops...)
		} else {
			e.w.reached[writesRefused]++
		}
	}
	e.write(ops)
	return held
}

func (e *etcd) breaks(g keys.Guard) bool {
	if g.Created {
		return e.keys[g.Key].Created != g.Revision
	}
	return e.keys[g.Key].Revision != g.Revision
}

func (e *etcd) write(ops []keys.Op) {
	before := e.view.Image
	revision := before.Revision + 1
	var entries []keys.Entry
	for _, op := range ops {
		old, exists := e.keys[op.Key]
		entry := keys.Entry{Key: op.Key}
		switch {
		case op.Value != "":
			entry = keys.Entry{Key: op.Key, Value: []byte(op.Value), Created: revision, Revision: revision, Lease: op.Lease}
			if exists {
				entry.Created = old.Created
			}
			e.keys[op.Key] = entry
		case exists:
			delete(e.keys, op.Key)
		default:
			continue
		}
		e.w.logf("etcd %d: %s = %s", revision, op.Key, op.Value)
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return
	}
	var err error
	e.view, err = e.view.Advance(entries, revision)
	must(err)
	e.w.stored(before, e.view.Image)
	e.w.faults.provoke()
	for _, n := range e.w.nodes {
		if n != nil && n.process != nil {
			e.notify(n.process)
		}
	}
}

func (e *etcd) notify(p *process) {
	image := e.view.Image
	if e.w.clock >= p.watchStalledUntil {
		e.w.send(route{"watch", etcdAddress, p.id, true}, p, func() { p.see(image) })
	}
}

func (e *etcd) grant() int64 {
	lease := int64(len(e.leases))
	e.leases = append(e.leases, e.w.clock+leaseTime)
	e.expire(lease)
	return lease
}

func (e *etcd) expire(lease int64) {
	if left := e.leases[lease] - e.w.clock; left > 0 {
		e.w.after(left, nil, func() { e.expire(lease) })
		return
	}
	e.leases[lease] = 0
	var ops []keys.Op
	for _, key := range slices.Sorted(maps.Keys(e.keys)) {
		if e.keys[key].Lease == lease {
			ops = append(ops, keys.Op{Key: key})
		}
	}
	if len(ops) > 0 {
		e.w.reached[leasesExpired]++
	}
	e.write(ops)
}

// renew keeps the process's lease, and mends its watch.
func (p *process) renew() {
	e, lease, seen := &p.w.etcd, p.lease, p.image.Revision
	p.w.send(route{"renew", p.id, etcdAddress, false}, nil, func() {
		if e.leases[lease] != 0 {
			e.leases[lease] = p.w.clock + leaseTime
		}
		if seen < e.view.Image.Revision {
			e.notify(p)
		}
	})
	p.w.after(leaseTime/3, p, p.renew)
}

// catchUp runs then once the process has applied all that etcd held at the call.
func (p *process) catchUp(then func()) {
	insist(p, "revision", func() int64 { return p.w.etcd.view.Image.Revision }, func(revision int64) {
		p.when(func() bool { return p.applied.Revision >= revision }, then)
	})
}

func (p *process) sendToEtcd(kind string, deliver func()) {
	send := func() { p.w.send(route{kind, p.id, etcdAddress, false}, nil, deliver) }
	if delay := p.writesDelayedUntil - p.w.clock; delay > 0 {
		p.w.after(delay, nil, send)
	} else {
		send()
	}
}

// insist repeats a call to etcd until a copy is answered. The others may still
// arrive. done runs once the process's image is as new as the answer.
func insist[T any](p *process, kind string, serve func() T, done func(T)) {
	w, answered := p.w, false
	var attempt func()
	attempt = func() {
		if answered {
			return
		}
		w.after(100*ms, p, attempt)
		p.sendToEtcd(kind, func() {
			if answered {
				w.reached[lateEtcdRequests]++
			}
			answer := serve()
			revision := w.etcd.view.Image.Revision
			w.send(route{kind, etcdAddress, p.id, true}, p, func() {
				if !answered {
					answered = true
					p.when(func() bool { return p.image.Revision >= revision }, func() { done(answer) })
				}
			})
		})
	}
	attempt()
}

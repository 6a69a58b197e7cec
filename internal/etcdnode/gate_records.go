package etcdnode

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/mvcc"

	"sazava/controller/keys"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

// rereadAfter bounds how often callers can make the gate read the store.
const rereadAfter = 250 * time.Millisecond

// records are the level, users and ACLs that the gate judges by. They come from
// this member's own copy of the store, since there is no quorum until voters are let in.
type records struct {
	settings *settings.Server
	// secret stands in for the store's id until there is one.
	secret string

	mu     sync.Mutex
	server *etcdserver.EtcdServer
	view   keys.View
	known  standing
	readAt time.Time
}

// A standing is the records at one revision.
type standing struct {
	revision int64
	image    *metadata.Image
	policy   *acl.Policy
}

func newRecords(s *settings.Server) *records {
	r := &records{settings: s, secret: rand.Text(), view: keys.View{Image: new(metadata.Image)}}
	r.known = standing{image: r.view.Image, policy: r.policyOf(r.view.Image)}
	return r
}

// readFrom is given nil before the member stops.
func (r *records) readFrom(server *etcdserver.EtcdServer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.server, r.readAt = server, time.Time{}
}

func (r *records) hasMember() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.server != nil
}

func (r *records) current() standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.server == nil || time.Since(r.readAt) < rereadAfter || r.server.KV().Rev() <= r.known.revision {
		return r.known
	}
	defer func() { r.readAt = time.Now() }()
	revision := r.server.KV().Rev()
	var listing []*mvccpb.KeyValue
	for _, keys := range r.ranges() {
		found, err := r.server.KV().Range(context.Background(), []byte(keys[0]), []byte(keys[1]), mvcc.RangeOptions{})
		if err != nil {
			return r.known
		}
		listing = append(listing, found.KVs...)
	}
	r.take(listing, revision)
	return r.known
}

// ranges lists where the keys start and end, in key order.
func (r *records) ranges() (all [][2]string) {
	cluster := r.settings.EtcdPrefix + keys.ClusterKey
	all = append(all, [2]string{cluster, cluster + "\x00"})
	for _, kind := range []metadata.EntryKind{metadata.ACLEntries, metadata.CredentialEntries} {
		prefix := r.settings.EtcdPrefix + keys.EntryKey(kind, "")
		all = append(all, [2]string{prefix, clientv3.GetPrefixRangeEnd(prefix)})
	}
	return all
}

// take leaves only super users and the voter's own login if the records cannot be read.
func (r *records) take(listing []*mvccpb.KeyValue, revision int64) {
	entries := make([]keys.Entry, len(listing))
	for i, kv := range listing {
		entries[i] = keys.Entry{Key: string(kv.Key[len(r.settings.EtcdPrefix):]), Value: kv.Value, Created: kv.CreateRevision, Revision: kv.ModRevision}
	}
	view, err := r.view.Reload(entries, revision)
	if err != nil {
		r.view = keys.View{Image: new(metadata.Image)}
		r.known = standing{revision, r.view.Image, nil}
		return
	}
	policy := r.known.policy
	if policy == nil || view.Image.Entries(metadata.ACLEntries) != r.known.image.Entries(metadata.ACLEntries) {
		policy = r.policyOf(view.Image)
	}
	r.view, r.known = view, standing{revision, view.Image, policy}
}

// policyOf returns nil if an ACL cannot be read. Those of create.acls count until any is stored.
func (r *records) policyOf(image *metadata.Image) *acl.Policy {
	stored := image.Entries(metadata.ACLEntries)
	var bindings []acl.Binding
	if stored == (metadata.Entries{}) {
		bindings = r.settings.Declared.ACLs
	}
	for entry := range stored.All() {
		binding, err := acl.FromValues(entry.Values)
		if err != nil {
			return nil
		}
		if binding.Resource == kmsg.ACLResourceTypeCluster {
			bindings = append(bindings, binding)
		}
	}
	return acl.NewPolicy(r.settings.SuperUsers, r.settings.AllowEveryoneIfNoACLFound).With(bindings, nil)
}

func (r *records) mayActAsNode(who acl.Subject) bool {
	if !r.settings.Authorizer || slices.Contains(r.settings.SuperUsers, who.Principal) {
		return true
	}
	policy := r.current().policy
	return policy != nil && policy.Allowed(who, kmsg.ACLResourceTypeCluster, acl.ClusterName).Has(kmsg.ACLOperationClusterAction)
}

func (r *records) users() metadata.Entries {
	return r.current().image.Entries(metadata.CredentialEntries)
}

func (r *records) revisionOf(user string) int64 { return r.users().Get(user).Revision }

func (r *records) Credential(user string, hash sasl.Hash) string {
	return r.users().Get(user).Values[string(hash)]
}

func (r *records) Secret() string {
	if id := r.current().image.StoreID; id != "" {
		return id
	}
	return r.secret
}

// bootstrapping reports whether the users of sasl.scram.users may still be
// waiting to be stored. Only a broker stores them, so a controller cannot tell.
func (r *records) bootstrapping() bool {
	known := r.current()
	return known.policy != nil && (!r.settings.IsBroker || known.image.Entries(metadata.CredentialEntries) == metadata.Entries{})
}

// borrow takes another voter's records if they are newer. A voter that is far
// behind needs them to let in the leader, which brings the snapshot that holds them.
func (r *records) borrow(ctx context.Context, from clientv3.KV) error {
	var reads []clientv3.Op
	for _, keys := range r.ranges() {
		reads = append(reads, clientv3.OpGet(keys[0], clientv3.WithRange(keys[1]), clientv3.WithSerializable()))
	}
	done, err := from.Txn(ctx).Then(reads...).Commit()
	if err != nil {
		return err
	}
	var listing []*mvccpb.KeyValue
	for _, response := range done.Responses {
		listing = append(listing, response.GetResponseRange().Kvs...)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if done.Header.Revision > r.known.revision {
		r.take(listing, done.Header.Revision)
	}
	return nil
}

// borrowRecordsMeanwhile asks the other voters in turn for as long as this one's start drags on.
func (n *Node) borrowRecordsMeanwhile(ctx context.Context, self string) (stop func()) {
	others := slices.DeleteFunc(slices.Clone(n.known()), func(address string) bool { return address == self })
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for turn := 0; n.gate != nil && len(others) > 0 && wake.Sleep(ctx, checkEvery) == nil; turn++ {
			if client, err := n.dial([]string{others[turn%len(others)]}, n.link.dialGRPC); err == nil {
				try, cancel := context.WithTimeout(ctx, connectTimeout)
				_ = n.gate.records.borrow(try, client) // the start says whom it waits for
				cancel()
				client.Close()
			}
		}
	})
	return func() { cancel(); running.Wait() }
}

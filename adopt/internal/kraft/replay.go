package kraft

import (
	"bytes"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/sasl"
)

const (
	frameVersion = 1

	beginTransaction, endTransaction, abortTransaction = 23, 24, 25
	noLeaderChange                                     = -2
)

// A kind is one of the specs in Kafka's common/metadata. Its replay is nil if Sazava keeps no such fact.
type kind struct {
	newest uint32
	replay func(c *Cluster, r *kbin.Reader, version uint32) error
}

var kinds = map[uint32]kind{
	0:  {4, (*Cluster).registerBroker},
	1:  {0, (*Cluster).unregisterBroker},
	2:  {0, (*Cluster).addTopic},
	3:  {2, (*Cluster).addPartition},
	4:  {0, (*Cluster).setConfig},
	5:  {2, (*Cluster).changePartition},
	7:  {}, // a broker is fenced
	8:  {}, // and unfenced
	9:  {0, (*Cluster).removeTopic},
	10: {0, (*Cluster).setToken},
	11: {0, (*Cluster).setCredential},
	12: {0, (*Cluster).setFeature},
	14: {0, (*Cluster).setQuota},
	15: {},          // a block of producer ids: Sazava's lie above all that Kafka can have reserved
	17: {newest: 3}, // a registration changes
	18: {0, (*Cluster).addACL},
	19: {0, (*Cluster).removeACL},
	20: {},
	21: {0, (*Cluster).setMigration},
	22: {0, (*Cluster).removeCredential},
	23: {},
	24: {},
	25: {},
	26: {0, (*Cluster).removeToken},
	27: {}, // a controller registers
	28: {0, (*Cluster).clearELR},
	29: {}, // and is unregistered
}

// replay applies the value of one record.
func (c *Cluster) replay(value []byte) error {
	r := &kbin.Reader{Src: value}
	frame, number, version := r.Uvarint(), r.Uvarint(), r.Uvarint()
	k, known := kinds[number]
	switch {
	case !r.Ok():
		return r.Complete()
	case frame != frameVersion || !known || version > k.newest:
		return fmt.Errorf("it is of kind %d and version %d, which Kafka 3.3 to 4.4 do not write", number, version)
	case number == beginTransaction:
		c.pending = [][]byte{}
	case number == abortTransaction:
		c.pending = nil
	case number == endTransaction:
		return c.commit()
	case k.replay == nil:
	case c.pending != nil:
		c.pending = append(c.pending, bytes.Clone(value))
	default:
		c.Empty = false
		if err := k.replay(c, r, version); r.Ok() {
			return err
		}
		return fmt.Errorf("it is of kind %d, and ends early", number)
	}
	return nil
}

func (c *Cluster) commit() error {
	values := c.pending
	c.pending = nil
	for _, value := range values {
		if err := c.replay(value); err != nil {
			return err
		}
	}
	return nil
}

func readIDs(r *kbin.Reader) (ids []int32) {
	for range r.CompactArrayLen() {
		ids = append(ids, r.Int32())
	}
	return ids
}

// readTags runs read on each tagged field. One that ends early fails r.
func readTags(r *kbin.Reader, read func(tag uint32, field *kbin.Reader)) {
	tags := kmsg.ReadTags(r)
	tags.Each(func(tag uint32, src []byte) {
		field := &kbin.Reader{Src: src}
		if read(tag, field); !field.Ok() {
			r.Span(len(r.Src) + 1)
		}
	})
}

// set keeps no empty inner map.
func set[K, F comparable, V any](all map[K]map[F]V, key K, field F, value V, remove bool) {
	if all[key] == nil {
		all[key] = map[F]V{}
	}
	if all[key][field] = value; remove {
		delete(all[key], field)
	}
	if len(all[key]) == 0 {
		delete(all, key)
	}
}

func (c *Cluster) registerBroker(r *kbin.Reader, version uint32) error {
	id, b := r.Int32(), new(Broker)
	if version >= 2 {
		r.Bool() // whether it still uses ZooKeeper
	}
	r.Span(16 + 8) // its incarnation and epoch
	for range r.CompactArrayLen() {
		b.Endpoints = append(b.Endpoints, metadata.Endpoint{Listener: r.CompactString(), Host: r.CompactString(), Port: int32(r.Uint16())})
		r.Int16()
		kmsg.SkipTags(r)
	}
	for range r.CompactArrayLen() { // the features that it supports
		r.CompactString()
		r.Span(2 + 2)
		kmsg.SkipTags(r)
	}
	if rack := r.CompactNullableString(); rack != nil {
		b.Rack = *rack
	}
	r.Span(1 + min(int(version), 1)) // whether it is fenced, and stopping
	readTags(r, func(tag uint32, field *kbin.Reader) {
		if tag == 0 {
			b.Dirs = int(field.CompactArrayLen())
		}
	})
	c.Brokers[id] = b
	return nil
}

func (c *Cluster) unregisterBroker(r *kbin.Reader, _ uint32) error {
	delete(c.Brokers, r.Int32())
	return nil
}

func (c *Cluster) addTopic(r *kbin.Reader, _ uint32) error {
	name, id := r.CompactString(), r.Uuid()
	c.Topics[id] = &Topic{name, map[int32]*Partition{}}
	return nil
}

func (c *Cluster) topic(id metadata.TopicID) (*Topic, error) {
	if topic := c.Topics[id]; topic != nil {
		return topic, nil
	}
	return nil, fmt.Errorf("it names the unknown topic %s", id)
}

func (c *Cluster) removeTopic(r *kbin.Reader, _ uint32) error {
	id := r.Uuid()
	topic, err := c.topic(id)
	if err == nil {
		delete(c.Configs, Resource{TopicResource, topic.Name})
		delete(c.Topics, id)
	}
	return err
}

func (c *Cluster) addPartition(r *kbin.Reader, version uint32) error {
	index := r.Int32()
	topic, err := c.topic(r.Uuid())
	if err != nil {
		return err
	}
	p := &Partition{Replicas: readIDs(r), ISR: readIDs(r), Removing: readIDs(r), Adding: readIDs(r)}
	r.Int32() // the leader
	p.LeaderEpoch, p.PartitionEpoch = r.Int32(), r.Int32()
	if version >= 1 {
		r.Span(16 * int(max(r.CompactArrayLen(), 0))) // the replicas' directories
	}
	lists := map[uint32]*[]int32{1: &p.ELR, 2: &p.LastKnownELR}
	readTags(r, func(tag uint32, field *kbin.Reader) {
		if list := lists[tag]; list != nil {
			*list = readIDs(field)
		}
	})
	topic.Partitions[index] = p
	return nil
}

func (c *Cluster) changePartition(r *kbin.Reader, _ uint32) error {
	index := r.Int32()
	topic, err := c.topic(r.Uuid())
	if err != nil {
		return err
	}
	p := topic.Partitions[index]
	if p == nil {
		return fmt.Errorf("it names the unknown partition %s-%d", topic.Name, index)
	}
	const leaderTag = 1
	lists := map[uint32]*[]int32{0: &p.ISR, 2: &p.Replicas, 3: &p.Removing, 4: &p.Adding, 6: &p.ELR, 7: &p.LastKnownELR}
	readTags(r, func(tag uint32, field *kbin.Reader) {
		isNull := bytes.Equal(field.Src, []byte{0})
		if list := lists[tag]; list != nil && !isNull {
			*list = readIDs(field)
		} else if tag == leaderTag && field.Int32() != noLeaderChange {
			p.LeaderEpoch++
		}
	})
	p.PartitionEpoch++
	return nil
}

func (c *Cluster) clearELR(r *kbin.Reader, _ uint32) error {
	name := r.CompactString()
	for _, topic := range c.Topics {
		if name == "" || name == topic.Name {
			for _, p := range topic.Partitions {
				p.ELR, p.LastKnownELR = nil, nil
			}
		}
	}
	return nil
}

func (c *Cluster) setConfig(r *kbin.Reader, _ uint32) error {
	resource, key := Resource{r.Int8(), r.CompactString()}, r.CompactString()
	if value := r.CompactNullableString(); value != nil {
		set(c.Configs, resource, key, *value, false)
	} else {
		set(c.Configs, resource, key, "", true)
	}
	return nil
}

func (c *Cluster) setFeature(r *kbin.Reader, _ uint32) error {
	if name, level := r.CompactString(), r.Int16(); name == "metadata.version" {
		if c.Version = level; level > NewestVersion {
			return fmt.Errorf("metadata.version is %d, which is newer than Kafka 4.4's: run a newer Sazava", level)
		}
	}
	return nil
}

func (c *Cluster) setMigration(r *kbin.Reader, _ uint32) error {
	c.Migration = Migration(r.Int8())
	return nil
}

func (c *Cluster) setToken(r *kbin.Reader, _ uint32) error {
	r.CompactString() // the owner,
	r.CompactString() // the requester
	for range r.CompactArrayLen() {
		r.CompactString() // and the renewers
	}
	r.Int64() // when it was issued
	limit, expiry := r.Int64(), r.Int64()
	c.Tokens[r.CompactString()] = min(limit, expiry)
	return nil
}

func (c *Cluster) removeToken(r *kbin.Reader, _ uint32) error {
	delete(c.Tokens, r.CompactString())
	return nil
}

func readUser(r *kbin.Reader) (name string, hash sasl.Hash, err error) {
	name, mechanism := r.CompactString(), int(r.Int8())
	if mechanism < 1 || mechanism > len(sasl.Hashes()) {
		return "", "", fmt.Errorf("the user %.200q has the unknown SCRAM mechanism %d", name, mechanism)
	}
	return name, sasl.Hashes()[mechanism-1], nil
}

func (c *Cluster) setCredential(r *kbin.Reader, _ uint32) error {
	name, hash, err := readUser(r)
	field := func() []byte { return bytes.Clone(r.CompactBytes()) }
	set(c.Credentials, name, hash, sasl.Credential{Salt: field(), StoredKey: field(), ServerKey: field(), Iterations: r.Int32()}, false)
	return err
}

func (c *Cluster) removeCredential(r *kbin.Reader, _ uint32) error {
	name, hash, err := readUser(r)
	set(c.Credentials, name, hash, sasl.Credential{}, true)
	return err
}

func (c *Cluster) setQuota(r *kbin.Reader, _ uint32) error {
	var entity QuotaEntity
	for range r.CompactArrayLen() {
		entityType, part := r.CompactString(), QuotaName{Present: true, Default: true}
		if name := r.CompactNullableString(); name != nil {
			part = QuotaName{Present: true, Name: *name}
		}
		switch entityType {
		case "user":
			entity.User = part
		case "client-id":
			entity.Client = part
		default:
			entity.Other, entity.OtherName = entityType, part
		}
		kmsg.SkipTags(r)
	}
	set(c.Quotas, entity, r.CompactString(), r.Float64(), r.Bool())
	return nil
}

func (c *Cluster) addACL(r *kbin.Reader, _ uint32) error {
	id := r.Uuid()
	c.ACLs[id] = acl.Binding{
		Resource: kmsg.ACLResourceType(r.Int8()), Name: r.CompactString(), Pattern: kmsg.ACLResourcePatternType(r.Int8()),
		Principal: r.CompactString(), Host: r.CompactString(),
		Operation: kmsg.ACLOperation(r.Int8()), Permission: kmsg.ACLPermissionType(r.Int8()),
	}
	return nil
}

func (c *Cluster) removeACL(r *kbin.Reader, _ uint32) error {
	delete(c.ACLs, r.Uuid())
	return nil
}

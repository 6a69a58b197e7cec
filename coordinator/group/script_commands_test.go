package group

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
)

func (c *scriptClient) identity() Identity {
	return Identity{MemberID: c.id, InstanceID: c.instance, Epoch: c.epoch}
}

func (p *player) join(a args) {
	c := p.client(a)
	subscribed := kmsg.ConsumerMemberMetadata{Version: 1, Topics: a.list("topics", "t")}
	for _, text := range a.list("owned") {
		tp := p.partition(text)
		subscribed.OwnedPartitions = append(subscribed.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: tp.Topic, Partitions: []int32{tp.Partition}})
	}
	req := &kmsg.JoinGroupRequest{
		Version: int16(p.number(a.text("version", "3"))), Group: scriptGroup, MemberID: c.id, InstanceID: c.instance, ProtocolType: a.text("type", consumerProtocol),
		SessionTimeoutMillis:   int32(p.duration(a.text("session", "10s")).Milliseconds()),
		RebalanceTimeoutMillis: int32(p.duration(a.text("rebalance", "30s")).Milliseconds()),
	}
	for _, name := range a.list("protocols", "range") {
		req.Protocols = append(req.Protocols, protocol{Name: name, Metadata: subscribed.AppendTo(nil)})
	}
	// The runtime gives its caller the error of a refused write as well as the machine.
	var answered bool
	reply := func(resp *kmsg.JoinGroupResponse) {
		answered, c.id = true, cmp.Or(resp.MemberID, c.id)
		if resp.ErrorCode != 0 {
			p.printf("%s: %s", c.name, codeName(resp.ErrorCode))
			return
		}
		c.epoch = resp.Generation
		var more []string
		for _, member := range resp.Members {
			more = append(more, "+"+member.MemberID)
		}
		if resp.SkipAssignment {
			more = append(more, "skip-assignment")
		}
		p.printf("%s: generation=%d protocol=%s leader=%s %s", c.id, c.epoch, *resp.Protocol, resp.LeaderID, strings.Join(more, " "))
	}
	if err := p.decide(func(m *Machine) error { return m.Join(Client{ID: c.name}, req, reply) }); err != nil && !answered {
		reply(JoinRefusal("", err))
	}
	for _, offered := range req.Protocols {
		clear(offered.Metadata)
	}
}

func (p *player) sync(a args) {
	c := p.client(a)
	req := &kmsg.SyncGroupRequest{Group: scriptGroup, MemberID: c.id, InstanceID: c.instance, Generation: c.epoch, Protocol: a.optional("protocol")}
	for _, name := range sortedKeys(p.clients) {
		if a.optional(name) == nil {
			continue
		}
		assignment := kmsg.ConsumerMemberAssignment{UserData: []byte(a.text("userdata", ""))}
		for _, text := range a.list(name) {
			tp := p.partition(text)
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: tp.Topic, Partitions: []int32{tp.Partition}})
		}
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: p.clients[name].id, MemberAssignment: assignment.AppendTo(nil)})
	}
	var answered bool
	reply := func(resp *kmsg.SyncGroupResponse) {
		if answered = true; resp.ErrorCode != 0 {
			p.printf("%s: %s", c.name, codeName(resp.ErrorCode))
		} else {
			p.printf("%s: %s", c.name, p.formatEmbedded(resp.MemberAssignment))
		}
	}
	if err := p.decide(func(m *Machine) error { return m.Sync(req, reply) }); err != nil && !answered {
		reply(SyncRefusal(err))
	}
	for _, assigned := range req.GroupAssignment {
		clear(assigned.MemberAssignment)
	}
}

func (p *player) formatEmbedded(encoded []byte) string {
	var assignment kmsg.ConsumerMemberAssignment
	if len(encoded) > 0 {
		p.must(assignment.ReadFrom(encoded))
	}
	var topics []kmsg.AssignmentTopicPartition
	for _, topic := range assignment.Topics {
		topics = append(topics, kmsg.AssignmentTopicPartition{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	return formatTopics(topics)
}

func formatTopics(topics []kmsg.AssignmentTopicPartition) string {
	var names []string
	for _, topic := range topics {
		for _, index := range topic.Partitions {
			names = append(names, fmt.Sprint(topic.Topic, index))
		}
	}
	slices.Sort(names)
	return fmt.Sprint(names)
}

func (p *player) heartbeat(a args) {
	var rejoin bool
	err := p.decide(func(m *Machine) (err error) {
		rejoin, err = m.Heartbeat(scriptGroup, p.client(a).identity())
		return err
	})
	if err == nil && rejoin {
		err = errRebalancing
	}
	p.printf("%s", errName(err))
}

func (p *player) leave(a args) {
	c := p.client(a)
	var errs []error
	err := p.decide(func(m *Machine) (err error) {
		errs, err = m.Leave(scriptGroup, []kmsg.LeaveGroupRequestMember{{MemberID: c.id, InstanceID: c.instance}})
		return err
	})
	p.printf("%s", errName(cmp.Or(err, errs[0])))
}

// beat sends ConsumerGroupHeartbeat. A client's first one joins.
func (p *player) beat(a args) {
	if name := a.bare[0]; p.clients[name] == nil {
		p.clients[name] = &scriptClient{name: name, id: name}
	}
	c := p.client(a)
	req := &heartbeatRequest{
		Version: 1, Group: scriptGroup, MemberID: c.id, MemberEpoch: c.epoch, InstanceID: c.instance, RebalanceTimeoutMillis: unchangedTimeout,
		SubscribedTopicNames: a.list("topics"), SubscribedTopicRegex: a.optional("regex"), ServerAssignor: a.optional("assignor"),
	}
	if c.epoch == joinEpoch {
		if req.RebalanceTimeoutMillis = 30_000; !subscribes(req) {
			req.SubscribedTopicNames = []string{"t"}
		}
	}
	if c.epoch == joinEpoch || a.optional("owned") != nil {
		req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	}
	for _, text := range a.list("owned") {
		tp := p.partition(text)
		req.Topics = append(req.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: p.image.Topic(tp.Topic).ID, Partitions: []int32{tp.Partition}})
	}
	var resp *kmsg.ConsumerGroupHeartbeatResponse
	if err := p.decide(func(m *Machine) (err error) {
		resp, err = m.ConsumerHeartbeat(Client{ID: c.name}, req)
		return err
	}); err != nil {
		p.printf("%s", errName(err))
		return
	}
	c.epoch = resp.MemberEpoch
	line := fmt.Sprintf("epoch=%d", c.epoch)
	if resp.Assignment != nil {
		var topics []kmsg.AssignmentTopicPartition
		for _, topic := range resp.Assignment.Topics {
			topics = append(topics, kmsg.AssignmentTopicPartition{Topic: p.image.TopicByID(topic.TopicID).Name, Partitions: topic.Partitions})
		}
		line += " " + formatTopics(topics)
	}
	if slices.Contains(a.bare, "interval") {
		line += " interval=" + millis(resp.HeartbeatIntervalMillis).String()
	}
	p.printf("%s", line)
}

func (p *player) describe(args) {
	var members []string
	if classic, err := p.machine.DescribeClassic(scriptGroup); err == nil {
		for _, member := range classic.Members {
			members = append(members, member.MemberID+p.formatEmbedded(member.MemberAssignment))
		}
		p.printf("classic %s %s", classic.State, strings.Join(members, " "))
	} else if consumer, err := p.machine.DescribeConsumer(scriptGroup); err == nil {
		for _, member := range consumer.Members {
			members = append(members, member.MemberID+formatTopics(member.Assignment.TopicPartitions))
		}
		p.printf("consumer %s epoch=%d %s %s", consumer.State, consumer.Epoch, consumer.AssignorName, strings.Join(members, " "))
	} else {
		p.printf("%s", errName(err))
	}
}

// offsets reads words such as "t0" and "t0:42".
func (p *player) offsets(words []string) []Offset {
	var offsets []Offset
	for _, word := range words {
		name, value, _ := strings.Cut(word, ":")
		o := NoOffset(p.partition(name), [16]byte{})
		if o.Offset = int64(p.number(cmp.Or(value, "-1"))); p.image.Topic(o.Topic) != nil {
			o.TopicID = p.image.Topic(o.Topic).ID
		}
		offsets = append(offsets, o)
	}
	return offsets
}

func (p *player) printOutcomes(offsets []Offset, err error) {
	var names []string
	for _, o := range offsets {
		names = append(names, errName(cmp.Or(o.Err, err)))
	}
	p.printf("%s", strings.Join(slices.Compact(names), " "))
}

func (p *player) commit(a args) {
	commit := &Commit{Group: scriptGroup, Identity: p.client(args{bare: a.bare}).identity(), KnowsMemberEpochs: a.text("client", "new") == "new", Offsets: p.offsets(a.bare[1:])}
	if epoch := a.optional("epoch"); epoch != nil {
		commit.Epoch = p.number(*epoch)
	}
	if retention := a.optional("retention"); retention != nil {
		commit.Retention = new(p.duration(*retention))
	}
	commit.Offsets[0].Metadata = strings.Repeat("é", int(p.number(a.text("metadata", "0"))))
	var transaction *shard.Transaction
	if producer := a.optional("producer"); producer != nil {
		transaction = &shard.Transaction{ProducerID: int64(p.number(*producer))}
	}
	p.printOutcomes(commit.Offsets, p.decide(func(m *Machine) error { return m.Commit(commit, transaction) }))
}

func (p *player) fetch(a args) {
	fetch := &Fetch{Group: scriptGroup, RequireStable: a.text("stable", "") == "true", All: len(a.bare) == 0, Offsets: p.offsets(a.bare)}
	if member := a.optional("member"); member != nil {
		fetch.Member = &Identity{MemberID: *member, Epoch: p.number(a.named["epoch"])}
	}
	if err := p.decide(func(m *Machine) error { return m.Fetch(fetch) }); err != nil {
		p.printf("%s", errName(err))
		return
	}
	var fetched []string
	for _, o := range fetch.Offsets {
		value := fmt.Sprint(o.Offset)
		if o.Err != nil {
			value = errName(o.Err)
		}
		fetched = append(fetched, fmt.Sprint(o.Topic, o.Partition, ":", value))
	}
	p.printf("%v", fetched)
}

func (p *player) deleteOffsets(a args) {
	offsets := p.offsets(a.bare)
	p.printOutcomes(offsets, p.decide(func(m *Machine) error { return m.DeleteOffsets(scriptGroup, offsets) }))
}

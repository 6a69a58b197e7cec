package members

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/coordinator/share/delivery"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// A Job is what the share coordinator must do for a group. The deletions come first.
type Job struct {
	Delete     []*metadata.Topic
	Initialize []Start
}

// A Start is the offset that a new state begins with.
type Start struct {
	assignor.Partition
	Offset int64
}

// IsEmpty reports whether there is nothing to do.
func (j Job) IsEmpty() bool { return len(j.Delete)+len(j.Initialize) == 0 }

func ofTopic(set assignor.Set, id metadata.TopicID) assignor.Set {
	from, _ := slices.BinarySearchFunc(set, assignor.Partition{Topic: id, Index: math.MinInt32}, assignor.Partition.Compare)
	to, _ := slices.BinarySearchFunc(set, assignor.Partition{Topic: id, Index: math.MaxInt32}, assignor.Partition.Compare)
	return set[from:to:to]
}

// assignable takes a topic that may be nil.
func (s states) assignable(topic *metadata.Topic) assignor.Set {
	if topic == nil {
		return nil
	}
	return ofTopic(s.initialized, topic.ID)
}

// within leaves out the topics that have been deleted. The share coordinator drops their states by itself.
func (s states) within(image *metadata.Image) states {
	exists := func(p assignor.Partition) bool { return image.TopicByID(p.Topic) != nil }
	return states{
		s.initializing.Where(exists), s.initialized.Where(exists),
		slices.DeleteFunc(slices.Clone(s.deleting), func(id metadata.TopicID) bool { return image.TopicByID(id) == nil }),
	}
}

// job returns what is unfinished, and what the named topics lack.
func (s states) job(image *metadata.Image, names []string, config *settings.ShareGroup) (job Job) {
	for _, id := range s.deleting {
		job.Delete = append(job.Delete, image.TopicByID(id))
	}
	for _, name := range names {
		topic := image.Topic(name)
		have := s.assignable(topic)
		if topic == nil || len(have) >= len(topic.Partitions) {
			continue
		}
		// A partition that is added to a topic of the group is read whole. From its end, the group would skip what producers wrote first.
		offset := delivery.NoStart
		if len(have) > 0 && config.AutoOffsetReset == (settings.OffsetReset{}) {
			offset = 0
		}
		for index := range int32(len(topic.Partitions)) {
			if p := (assignor.Partition{Topic: topic.ID, Index: index}); !have.Has(p) {
				job.Initialize = append(job.Initialize, Start{p, offset})
			}
		}
	}
	return job
}

func (g *shareGroup) writeStates(m *group.Machine, image *metadata.Image, next states) {
	if !slices.Equal(next.initializing, g.states.initializing) || !slices.Equal(next.initialized, g.states.initialized) || !slices.Equal(next.deleting, g.states.deleting) {
		g.write(m, kindStates, "", next.encode(image))
	}
}

// Begin records and returns the job that gives states to the topics of a group's members, and to the named ones.
// It creates the group if need be. Only one job of a group may be under way at a time.
func Begin(m *group.Machine, id string, topics []string) (Job, error) {
	g, isNew, err := findOrNew(m, id)
	if err != nil {
		return Job{}, err
	}
	if isNew {
		g.write(m, kindGroup, "", g.epoch.encode())
	}
	image := m.Image()
	next := g.states.within(image)
	job := next.job(image, sortedNames(append(topicsOf(g.sortedMembers()), topics...)), new(configOf(m, id)))
	for _, start := range job.Initialize {
		next.initializing = append(next.initializing, start.Partition)
	}
	next.initializing = assignor.NewSet(next.initializing)
	g.writeStates(m, image, next)
	return job, nil
}

// Finish records the part of a job that has been done.
func Finish(m *group.Machine, id string, done Job) error {
	g, err := find(m, id)
	if err != nil {
		return err
	}
	next := states{initialized: slices.Clone(g.states.initialized)}
	for _, start := range done.Initialize {
		next.initialized = append(next.initialized, start.Partition)
	}
	next.initialized = assignor.NewSet(next.initialized)
	next.initializing = g.states.initializing.Where(func(p assignor.Partition) bool { return !next.initialized.Has(p) })
	next.deleting = slices.DeleteFunc(slices.Clone(g.states.deleting), func(id metadata.TopicID) bool {
		return slices.ContainsFunc(done.Delete, func(topic *metadata.Topic) bool { return topic.ID == id })
	})
	image := m.Image()
	g.writeStates(m, image, next.within(image))
	return nil
}

// CheckResettable returns nil for a share group that has no members, and for an id that is free.
func CheckResettable(m *group.Machine, id string) error {
	if id == "" || len(id) > record.TextMax {
		return kafkaerr.New(kerr.InvalidGroupID, "a group id must have 1 to %d bytes", record.TextMax)
	}
	g, _, err := findOrNew(m, id)
	if err != nil {
		return err
	}
	return g.checkEmpty()
}

func (g *shareGroup) checkEmpty() error {
	if len(g.members) > 0 {
		return kafkaerr.New(kerr.NonEmptyGroup, "group %.200q still has members", g.id)
	}
	return nil
}

// BeginDeletion is Begin for the job that deletes an empty group's states in the topics for which wanted holds.
func BeginDeletion(m *group.Machine, id string, wanted func(metadata.TopicID) bool) (Job, error) {
	g, err := find(m, id)
	if err == nil {
		err = g.checkEmpty()
	}
	if err != nil {
		return Job{}, err
	}
	image := m.Image()
	next := g.states.within(image)
	for topic := range assignor.NewSet(slices.Concat(next.initializing, next.initialized)).ByTopic() {
		if wanted(topic) && !slices.Contains(next.deleting, topic) {
			next.deleting = append(next.deleting, topic)
		}
	}
	stays := func(p assignor.Partition) bool { return !wanted(p.Topic) }
	next.initializing, next.initialized = next.initializing.Where(stays), next.initialized.Where(stays)
	g.writeStates(m, image, next)
	return next.job(image, nil, nil), nil
}

// Initialized returns the partitions in which a group has a state, and none if it is not a share group.
func Initialized(m *group.Machine, id string) assignor.Set {
	if g, is := m.Membership(id).(*shareGroup); is {
		return g.states.within(m.Image()).initialized
	}
	return nil
}

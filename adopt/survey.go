package adopt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"sazava/adopt/internal/kraft"
	"sazava/controller/backup"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage/vfs"
)

const mirrorAdvice = "or copy the topics with MirrorMaker 2"

// A survey reads all that an adoption depends on, and leaves each directory's plan in its manifest.
type survey struct {
	*node
	now     time.Time
	cluster *kraft.Cluster
	// topicIDs are by name.
	topicIDs map[string]metadata.TopicID
	// effective has the cluster's defaults too.
	effective *settings.Server
	seed      *backup.Backup

	mu       sync.Mutex // held by the workers that read logs
	report   Report
	refusals []string
}

func (s *survey) refuse(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals = append(s.refusals, fmt.Sprintf(format, args...))
}

func (s *survey) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Notes = append(s.report.Notes, fmt.Sprintf(format, args...))
}

// verdict returns the refusals so far.
func (s *survey) verdict() error {
	if len(s.refusals) == 0 {
		return nil
	}
	slices.Sort(s.refusals)
	return &RefusalError{slices.Compact(s.refusals)}
}

func (n *node) survey(ctx context.Context, now time.Time) (*survey, error) {
	s := &survey{node: n, now: now, topicIDs: map[string]metadata.TopicID{}}
	s.report = Report{NodeID: n.Settings.NodeID, Clean: true, WayBack: n.Settings.AdoptionUndoRetention}
	if s.checkIdentity(); len(s.refusals) > 0 {
		return nil, s.verdict()
	}
	if err := s.readMetadata(); err != nil {
		s.refuse("Kafka's metadata cannot be read: %v", err)
		return nil, s.verdict()
	}
	if n.Vet != nil {
		if err := n.Vet(); err != nil {
			s.refuse("%v", err)
		}
	}
	s.checkCluster()
	s.makeSeed()
	if n.decided {
		s.refusals = nil // All was judged when the plan was made, and half of it may have been carried out.
	} else if err := s.planDirectories(ctx); errors.Is(err, os.ErrPermission) {
		s.refuse("%v: run Sazava as the user that ran Kafka, or let user %d read and write Kafka's files", err, os.Getuid())
	} else if err != nil {
		return nil, fmt.Errorf("reading Kafka's directories, in which nothing was changed: %w", err)
	}
	for _, d := range n.dirs {
		if d.manifest != nil {
			s.report.Logs += len(d.manifest.Logs)
			s.report.Clean = s.report.Clean && (d.manifest.Clean || len(d.manifest.Logs) == 0)
		}
	}
	slices.Sort(s.report.Notes)
	s.report.Notes = shorten(s.report.Notes)
	return s, s.verdict()
}

func (s *survey) checkIdentity() {
	given := s.Settings
	for _, d := range s.ownedBy(kafka) {
		if s.report.ClusterID == "" {
			s.report.ClusterID = d.clusterID()
		}
		switch version, id := d.meta.GetString("version", ""), d.meta.GetInt("node.id", -1); {
		case version == "0":
			s.refuse("%q is from a Kafka that keeps its metadata in ZooKeeper: move that cluster to KRaft with Kafka 3.9 first, %s", d.path, mirrorAdvice)
			return
		case version != "1" || id < 0 || d.clusterID() == "":
			s.refuse("%q is damaged, or of a later Kafka than 4.4", d.join(metaFile))
		case id != int(given.NodeID):
			s.refuse("%q belongs to node %[2]d, and this is node %d: set node.id=%[2]d", d.path, id, given.NodeID)
		case d.clusterID() != s.report.ClusterID:
			s.refuse("%q belongs to cluster %q, and another directory to %q: take one out of log.dirs", d.path, d.clusterID(), s.report.ClusterID)
		case given.ClusterID != "" && given.ClusterID != d.clusterID():
			s.refuse("%q belongs to cluster %q, and cluster.id is %q: correct or remove that setting", d.path, d.clusterID(), given.ClusterID)
		case s.decided && d.manifest == nil, !s.decided && len(s.ownedBy(sazava)) > 0, s.home.owner == sazava:
			s.refuse("%q is Kafka's, and the node's other directories are Sazava's already: take it out of log.dirs, "+
				"or give those back with `sazava adopt --undo` and adopt all together", d.path)
		}
	}
	if s.home.owner == nobody {
		s.refuse("%q holds none of Kafka's metadata: set metadata.log.dir to the directory that has %s, or put that first in log.dirs", s.home.path, metadataFolder)
	}
	if len(given.EtcdEndpoints) > 0 || given.Discovers() {
		s.refuse("the settings name an etcd or a ZooKeeper, and the metadata goes to the nodes that were Kafka's controllers: start with Kafka's own settings")
	}
}

func (s *survey) readMetadata() (err error) {
	folder, bootstrap := s.home.join(metadataFolder), s.home.join(bootstrapFile)
	if s.decided {
		folder, bootstrap = s.home.join(wayBackFolder, metadataFolder), s.home.join(wayBackFolder, bootstrapFile)
	}
	if s.cluster, err = kraft.Read(s.Disk, folder, bootstrap); err != nil {
		return err
	}
	s.effective = s.Settings.WithDynamic(s.cluster.Configs[kraft.Resource{Kind: kraft.BrokerResource}], nil)
	for id, topic := range s.cluster.Topics {
		s.topicIDs[topic.Name] = id
		s.report.Partitions += len(topic.Partitions)
	}
	s.report.Topics = len(s.topicIDs)
	return nil
}

func (s *survey) checkCluster() {
	c, given := s.cluster, s.Settings
	if !c.Empty && c.Version < kraft.OldestVersion {
		s.refuse("metadata.version is older than Kafka 3.3's: raise it with `kafka-features.sh upgrade`, %s", mirrorAdvice)
	}
	if c.Migration != kraft.NeverMigrated && c.Migration != kraft.Migrated {
		s.refuse("the cluster's move from ZooKeeper to KRaft is not over: finish it under Kafka")
	}
	// A voter that is left out may be the only one with the last changes.
	if given.IsController && c.Voters > max(len(given.Voters), 1) {
		s.refuse("Kafka has %d controllers, and the settings name %d: list them all in controller.quorum.bootstrap.servers", c.Voters, len(given.Voters))
	}
	if others := slices.DeleteFunc(s.holders(), func(id int32) bool { return id == given.NodeID }); len(given.Voters) == 0 && len(others) > 0 {
		s.refuse("brokers %v hold replicas too, and the settings are those of a node that runs alone: give it Kafka's controller.quorum settings", others)
	}
	for _, expiry := range c.Tokens {
		if expiry > s.now.UnixMilli() {
			s.refuse("there are delegation tokens, which Sazava does not take: give their clients SCRAM users, and expire them with kafka-delegation-tokens.sh")
		}
	}
	if s.report.Partitions > metadata.MaxPartitions {
		s.refuse("the cluster has %d partitions, and the limit is %d", s.report.Partitions, metadata.MaxPartitions)
	}
}

// holders returns the brokers that have replicas, in order.
func (s *survey) holders() (ids []int32) {
	for _, topic := range s.cluster.Topics {
		for _, p := range topic.Partitions {
			for _, id := range p.Replicas {
				if i, found := slices.BinarySearch(ids, id); !found {
					ids = slices.Insert(ids, i, id)
				}
			}
		}
	}
	return ids
}

func (s *survey) planDirectories(ctx context.Context) error {
	adopted, listings := s.ownedBy(kafka), map[*directory][]vfs.Entry{}
	live := map[metadata.TopicPartition]string{}
	for _, d := range s.dirs {
		d.manifest = nil
		entries, err := listIfThere(s.Disk, d.path)
		if err != nil {
			return err
		}
		listings[d] = entries
		s.checkListing(d, entries, live)
	}
	for _, d := range adopted {
		d.manifest = &manifest{Version: manifestVersion, AdoptedAt: s.now.UTC(), Dirs: len(adopted), Kept: s.Settings.AdoptionUndoRetention > 0}
		if err := s.planDirectory(ctx, d, listings[d], live); err != nil {
			return err
		}
	}
	complete := s.checkComplete()
	for _, d := range adopted {
		d.manifest.Complete = complete
	}
	return nil
}

// checkListing adds a directory's logs to live.
func (s *survey) checkListing(d *directory, entries []vfs.Entry, live map[metadata.TopicPartition]string) {
	for _, entry := range entries {
		tp, ending, isLog := parseFolder(entry)
		switch {
		case entry.Name == metadataFolder && d != s.home:
			s.refuse("Kafka's metadata is in %[1]q: set metadata.log.dir to %[1]q", d.path)
		case entry.Name == "__metadata":
			s.refuse("%q is from an earlier Sazava, and would be taken for the cluster's metadata: remove it", d.join(entry.Name))
		case !isLog || ending != "":
		case d.owner != kafka:
			s.refuse("%q has logs but no %s to say whose they are: put that file back, or take the directory out of log.dirs", d.path, metaFile)
		case !d.holdsLogs || !s.Settings.IsBroker:
			s.refuse("%q has logs that this node would not serve: give it Kafka's process.roles and log.dirs", d.path)
		case live[tp] != "":
			s.refuse("%s is in both %q and %q: remove the one that Kafka did not use", tp, live[tp], d.path)
		default:
			live[tp] = d.path
		}
	}
}

// checkComplete reports whether the node has every log for which Kafka would elect it.
func (s *survey) checkComplete() bool {
	type replica struct {
		topic metadata.TopicID
		index int32
	}
	held, dirs := map[replica]bool{}, 0
	for _, d := range s.ownedBy(kafka) {
		for _, log := range d.manifest.Logs {
			held[replica{log.TopicID, log.Partition}] = true
		}
		if d.holdsLogs {
			dirs++
		}
	}
	if s.cluster.EndOffset == 0 && len(held) > 0 && s.Settings.IsController && len(s.Settings.Voters) <= 1 {
		s.refuse("the directories have logs, and %q has no metadata for them: put that folder back", s.home.join(metadataFolder))
	}
	var missing []string
	for id, topic := range s.cluster.Topics {
		for index, p := range topic.Partitions {
			if slices.Contains(electable(p), s.Settings.NodeID) && !held[replica{id, index}] {
				missing = append(missing, metadata.TopicPartition{Topic: topic.Name, Partition: index}.String())
			}
		}
	}
	if len(missing) == 0 {
		return s.cluster.EndOffset > 0
	}
	if own := s.cluster.Brokers[s.Settings.NodeID]; own != nil && own.Dirs > dirs {
		s.refuse("%d logs are missing, such as %s, and Kafka had %d log directories, not %d: give log.dirs all of them", len(missing), slices.Min(missing), own.Dirs, dirs)
	}
	s.note("%d logs that Kafka counted on are not here, such as %s: they start empty, or from another replica", len(missing), slices.Min(missing))
	return false
}

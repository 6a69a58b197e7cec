package adopt

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"sazava/internal/metadata"
	"sazava/storage"
	"sazava/storage/vfs"
)

const (
	labelFile   = "partition.metadata"
	labelPrefix = "version: 0\ntopic_id: "
)

// A logPlan makes a folder of Kafka's a log of Sazava's. Its steps are in the order of its fields, and no
// name that is removed is given to another file, so carrying it out twice does no harm.
type logPlan struct {
	storage.Listing
	// Folder is where the log is now. That is not its own name if it is the copy that a move between disks has left.
	Folder string            `json:"folder"`
	Rename map[string]string `json:"rename,omitempty"`
	Remove []string          `json:"remove,omitempty"`
	Write  map[string][]byte `json:"write,omitempty"`
}

// planDirectory adds to live the copies that take the place of a log.
func (s *survey) planDirectory(ctx context.Context, d *directory, entries []vfs.Entry, live map[metadata.TopicPartition]string) error {
	m := d.manifest
	m.Clean = slices.Contains(entries, vfs.Entry{Name: cleanMarkerFile})
	for _, entry := range entries {
		tp, ending, isLog := parseFolder(entry)
		if !entry.IsDir && kafkasFile.MatchString(entry.Name) {
			m.Remove = append(m.Remove, entry.Name)
		} else if isLog && (ending == "" || ending == "future") {
			plan, err := s.identifyLog(d, entry.Name, tp, live)
			switch {
			case err != nil:
				return err
			case plan != nil:
				m.Logs = append(m.Logs, plan)
			case ending == "future":
				m.Remove = append(m.Remove, entry.Name)
			}
		}
	}
	marks, err := s.readCheckpoints(d)
	if err != nil {
		return err
	}
	return s.each(ctx, "reading Kafka's logs", len(m.Logs), func(i int) error {
		log := logSurvey{survey: s, plan: m.Logs[i], folder: d.join(m.Logs[i].Folder), clean: m.Clean}
		return log.run(marks)
	})
}

// identifyLog returns nil for a folder that is not to be a log.
func (s *survey) identifyLog(d *directory, folder string, tp metadata.TopicPartition, live map[metadata.TopicPartition]string) (*logPlan, error) {
	plan := &logPlan{Folder: folder, Rename: map[string]string{}, Write: map[string][]byte{}}
	text, err := vfs.ReadFile(s.Disk, d.join(folder, labelFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	known, isCopy := plan.TopicID.UnmarshalText([]byte(labelled(text))) == nil, folder != tp.String()
	switch topic := s.cluster.Topics[plan.TopicID]; {
	case isCopy && topic != nil:
		tp.Topic = topic.Name // Kafka may have shortened it.
		if live[tp] != "" {
			s.note("the move of %s to %q is given up", tp, d.path)
			return nil, nil
		}
		live[tp] = d.path
	case isCopy:
		return nil, nil
	case !known:
		// Kafka writes the label with the first record.
		if plan.TopicID, known = s.topicIDs[tp.Topic]; !known {
			s.note("%q has no topic id, and is left alone", d.join(folder))
			return nil, nil
		}
	}
	if label := labelPrefix + plan.TopicID.String(); string(text) != label {
		plan.Write[labelFile] = []byte(label)
	}
	plan.TopicPartition = tp
	return plan, nil
}

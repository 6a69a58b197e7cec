package helpers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.yaml.in/yaml/v2"

	"sazava/internal/cli/client"
	"sazava/internal/settings"
)

// A wantedTopic is an entry in the file of ensure-topic.
type wantedTopic struct {
	Name       string            `yaml:"name"`
	Partitions int32             `yaml:"partitions"`
	Replicas   int16             `yaml:"replicationFactor"`
	Configs    map[string]string `yaml:"config"`
}

var errDiffers = errors.New("it is not as the file says")

func ensureTopics(ctx context.Context, r *run) error {
	r.takeEitherSpelling()
	create := r.Bool("create-if-not-exists", false, "create the topics that are missing")
	if err := r.expect("PROPERTIES", "YAML", "TIMEOUT"); err != nil {
		return err
	}
	p := client.Properties{client.JAASFile: settings.JAASFileIn(r.environ)}
	topics, err := readTopics(r.Arg(1))
	if err := errors.Join(err, p.Read(r.Arg(0))); err != nil {
		return err
	}
	if p["bootstrap.servers"] == "" {
		return fmt.Errorf("%q has no bootstrap.servers", r.Arg(0))
	}
	var verdict error // what waiting will not mend
	err = await(ctx, r.Arg(2), func(ctx context.Context) error {
		c, err := client.Connect(ctx, p)
		if err != nil {
			return err
		}
		defer c.Close()
		for ; len(topics) > 0; topics = topics[1:] {
			err := topics[0].ensure(ctx, c, *create)
			if err == nil {
				fmt.Fprintf(r.out, "Topic %q is as the file says.\n", topics[0].Name)
				continue
			}
			err = fmt.Errorf("topic %q: %w", topics[0].Name, err)
			if code, refused := errors.AsType[*kerr.Error](err); !errors.Is(err, errDiffers) && (!refused || code.Retriable) {
				return err
			}
			verdict = errors.Join(verdict, err)
		}
		return nil
	})
	return errors.Join(verdict, err)
}

func readTopics(path string) ([]wantedTopic, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Topics []wantedTopic `yaml:"topics"`
	}
	if err := yaml.UnmarshalStrict(raw, &file); err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	} else if len(file.Topics) == 0 {
		return nil, fmt.Errorf("%q lists no topics", path)
	}
	return file.Topics, nil
}

func (w wantedTopic) ensure(ctx context.Context, c *client.Client, create bool) error {
	m, err := c.Metadata(ctx, w.Name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if !create {
			return fmt.Errorf("%w: it does not exist, and there is no --create_if_not_exists", errDiffers)
		}
		_, err = c.CreateTopic(ctx, client.NewTopic{Name: w.Name, Partitions: w.Partitions, Replicas: w.Replicas, Configs: w.Configs})
		if errors.Is(err, kerr.TopicAlreadyExists) {
			return errors.New("someone else has just created it") // The next try compares it.
		}
		return err
	} else if err != nil {
		return err
	}
	if has := m.Topics[w.Name].Partitions; len(has) != int(w.Partitions) || len(has[0].Replicas) != int(w.Replicas) {
		return fmt.Errorf("%w: it has %d partitions of %d replicas", errDiffers, len(has), len(has[0].Replicas))
	}
	described, err := c.Configs(ctx, kmsg.ConfigResourceTypeTopic, w.Name)
	if err != nil {
		return err
	}
	has := map[string]string{}
	for _, config := range described[w.Name] {
		has[config.Name] = client.Text(config.Value)
	}
	for _, key := range client.SortedKeys(w.Configs) {
		if has[key] != strings.TrimSpace(w.Configs[key]) {
			return fmt.Errorf("%w: %q is %q", errDiffers, key, has[key])
		}
	}
	return nil
}

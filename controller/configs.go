package controller

import (
	"context"
	"maps"

	"sazava/controller/internal/topics"
	"sazava/controller/keys"
	"sazava/internal/metadata"
)

// AlterConfigs replaces a resource's run-time settings by what edit makes of a
// copy of them. edit runs again if someone else changed them meanwhile.
func (c *Controller) AlterConfigs(ctx context.Context, resource metadata.ConfigResource, edit func(current map[string]string) (map[string]string, error)) error {
	return c.update(ctx, func(image *metadata.Image) (keys.Txn, error) {
		current := image.Configs(resource)
		if resource.Kind == metadata.ConfigTopic && image.Topic(resource.Name) == nil {
			return keys.Txn{}, topics.Unknown(resource.Name)
		}
		values := map[string]string{}
		maps.Copy(values, current.Values)
		values, err := edit(values)
		if err != nil || maps.Equal(values, current.Values) {
			return keys.Txn{}, err
		}
		op := keys.Op{Key: keys.ConfigKey(resource)}
		switch {
		case resource.Kind == metadata.ConfigTopic:
			topic := *image.Topic(resource.Name)
			topic.Configs = values
			op.Value = keys.Topic(&topic)
		case len(values) > 0, resource.Kind == metadata.ConfigCluster:
			// The cluster's key is never deleted: partition writes compare it, and a
			// guard that has failed must not come to hold again.
			op.Value = keys.Configs(values)
		}
		txn := keys.Txn{Guards: []keys.Guard{{Key: op.Key, Revision: current.Revision}}, Ops: []keys.Op{op}}
		return txn, topics.CheckSize(op.Key + op.Value)
	})
}

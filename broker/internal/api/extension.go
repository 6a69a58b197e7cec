package api

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/registration"
	"sazava/internal/etcdnode"
	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/security/acl"
	"sazava/internal/settings"
	"sazava/protocol"
)

const (
	questionTimeout = 8 * time.Second
	historiesMax    = 1000
)

// NoQuorumCost is what the stop of one of fewer than three voters costs.
const NoQuorumCost = "the voters have no quorum, so nothing fails over and no topic can change"

func (s *Server) answer(ctx context.Context, call *protocol.Call, q extension.Question) (a extension.Answer, err error) {
	if q.Registry != nil || q.RegistryPeer != nil {
		return s.answerForRegistry(ctx, call, q)
	}
	if q.Restore != nil {
		a.Restored, err = s.restoreTopic(ctx, call, *q.Restore)
		return a, err
	}
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	if q.Groups != nil {
		return s.answerForGroups(ctx, call, q.Groups)
	}
	if err := s.checkQuestion(call, q); err != nil {
		return a, err
	}
	for _, id := range slices.Concat(q.Cordon, q.Uncordon) {
		if err := s.cordon(ctx, call, id, slices.Contains(q.Cordon, id)); err != nil {
			return a, err
		}
	}
	if q.Backup {
		taken, err := s.Etcd.Backup(ctx)
		if err != nil {
			return a, kafkaerr.New(kerr.RequestTimedOut, "etcd, which holds the metadata, did not answer, and may have no quorum: %w", err)
		}
		a.Backup = taken.Encode()
		s.auditor(call).log("metadata", "", "took a backup")
	}
	if q.MayStop != nil {
		a.Stop = new(s.MayStop(ctx, *q.MayStop))
	}
	image := s.image()
	a.Plans = image.Level() >= metadata.Level2
	for _, known := range image.KnownBrokers() {
		broker := extension.Broker{ID: known.ID, Cordoned: image.IsCordoned(known.ID)}
		if live := image.Broker(known.ID); live != nil {
			broker.Version = live.Version
		}
		a.Brokers = append(a.Brokers, broker)
	}
	return a, nil
}

// answerForGroups takes no right to the cluster.
func (s *Server) answerForGroups(ctx context.Context, call *protocol.Call, wanted []string) (a extension.Answer, err error) {
	access := s.access(call)
	wanted = slices.DeleteFunc(wanted[:min(len(wanted), historiesMax)], func(id string) bool { return !access.has(acl.GroupDescribe, id) })
	a.Groups, err = s.Coordinator.GroupHistories(ctx, wanted)
	return a, err
}

// checkQuestion gives a backup, which holds the users' keys, only to a caller who could act as a node.
func (s *Server) checkQuestion(call *protocol.Call, q extension.Question) error {
	access := s.access(call)
	switch {
	case q.Backup && !s.Static.Authorizer && call.Principal == security.Anonymous && s.asksForLogins():
		return kafkaerr.New(kerr.ClusterAuthorizationFailed, "a backup holds the users' keys: ask for it through a listener that takes a login")
	case q.Backup && access.checkCluster(acl.ClusterAction) != nil:
		return kafkaerr.New(kerr.ClusterAuthorizationFailed, "a backup holds the users' keys, and takes ClusterAction on the cluster")
	case len(q.Cordon)+len(q.Uncordon) > 0:
		return access.checkCluster(acl.ClusterAlterConfigs)
	case q.Backup:
		return nil
	}
	return access.checkCluster(acl.ClusterDescribe)
}

func (s *Server) asksForLogins() bool {
	return slices.ContainsFunc(s.Static.Listeners, func(l settings.Listener) bool { return s.Static.Security(l.Name).AsksForLogin() })
}

func (s *Server) cordon(ctx context.Context, call *protocol.Call, id int32, on bool) error {
	if s.image().KnownBroker(id) == nil {
		return kafkaerr.New(kerr.BrokerIDNotRegistered, "broker %d is not in this cluster", id)
	}
	value := ""
	err := s.Controller.AlterConfigs(ctx, metadata.BrokerResource(id), func(own map[string]string) (map[string]string, error) {
		if delete(own, settings.CordonKey); on {
			value, own[settings.CordonKey] = settings.CordonAll, settings.CordonAll
		}
		return own, nil
	})
	if err == nil {
		s.auditor(call).log("broker", metadata.BrokerResource(id).Name, "set "+settings.CordonKey+"="+value)
	}
	return err
}

// MayStop judges any node of the cluster, on metadata that is current.
func (s *Server) MayStop(ctx context.Context, id int32) extension.Verdict {
	image, err := s.Controller.Current(ctx)
	if err != nil {
		return extension.Verdict{Obstacles: []string{err.Error()}}
	}
	var verdict extension.Verdict
	verdict.Obstacles, verdict.Costs = registration.MayStop(image, s.Settings(), id)
	if len(s.Static.EtcdEndpoints) > 0 {
		return verdict
	}
	quorum, err := s.Etcd.Members(ctx)
	if err == nil {
		err = quorum.CheckStop(id)
	}
	switch {
	case err != nil:
		verdict.Obstacles = append(verdict.Obstacles, err.Error())
	case quorum.NeedsAll(id):
		verdict.Costs = append(verdict.Costs, NoQuorumCost)
	case image.KnownBroker(id) == nil && !slices.ContainsFunc(quorum.Members, func(m etcdnode.Member) bool { return m.NodeID == id }):
		verdict.Obstacles = append(verdict.Obstacles, "the cluster has no such node")
	}
	return verdict
}

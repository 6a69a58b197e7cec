package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// table lists every API that is served, with its oldest and newest version.
func (b *Broker) table() []route {
	return slices.Concat([]route{
		// Produce v0-2 close the connection, but librdkafka compresses only if they are advertised.
		stream(kmsg.Produce, 0, 13, (*connection).produce),
		stream(kmsg.Fetch, 4, 18, (*connection).fetch),
		serve(kmsg.Metadata, 0, 13, b.metadata),
		serve(kmsg.ApiVersions, 0, 5, b.apiVersions),
		serve(kmsg.DescribeCluster, 0, 2, b.describeCluster),
		serve(kmsg.DescribeACLs, 0, 3, b.describeACLs),
		serve(kmsg.CreateACLs, 0, 3, b.createACLs),
		serve(kmsg.DeleteACLs, 0, 3, b.deleteACLs),
	}, b.replicationRoutes(), b.logRoutes(), b.controllerRoutes(), b.settingsRoutes(), b.clusterRoutes(), b.groupsRoutes(), b.txnRoutes())
}

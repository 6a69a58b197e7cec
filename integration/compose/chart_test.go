//go:build compose

package compose

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/integration/internal/workload"
	"sazava/internal/security/certtest"
)

const chart = "deploy/helm/sazava"

// This follows docs/operate/kubernetes.md. It needs helm, kubectl and kube-apiserver, and the ports 31090 to 31092.
func TestChart(t *testing.T) {
	n := newNetwork(t)
	k := startAPIServer(t)
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		k.create(t, fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "%[1]ss.monitoring.coreos.com"},
			"spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"plural": "%[1]ss", "kind": %[2]q}, "versions": [{"name": "v1", "served": true,
			"storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`, strings.ToLower(kind), kind))
	}
	helm := func(t *testing.T, release string, args ...string) {
		t.Helper()
		run(t, k.env, "helm", append([]string{"upgrade", "--install", release, chart}, args...)...)
	}

	t.Run("bad values are refused", func(t *testing.T) {
		for values, cause := range map[string]string{
			"replica=3": "replica", "replicas=0": "replicas", "authorization.enabled=true": "authorization needs",
			"external.enabled=true,external.type=LoadBalancer": "external.hosts",
			"tieredStorage.bucket=records":                     "needs secretName", "tieredStorage.role=true": "needs a bucket",
		} {
			if output, err := k.try("helm", "template", chart, "--set", values); err == nil || !strings.Contains(output, cause) {
				t.Errorf("%s gave %v: %.300s", values, err, output)
			}
		}
	})

	t.Run("the bucket reaches the brokers", func(t *testing.T) {
		helm(t, "tiered", "--set", "tieredStorage.bucket=records,tieredStorage.secretName=keys,serviceAccount.annotations.role=reader")
		contains(t, k.kubectl(t, "get", "configmap", "tiered-sazava", "-o", "yaml"), "rsm.config.storage.s3.bucket.name=records")
		contains(t, k.kubectl(t, "get", "statefulset", "tiered-sazava", "-o", "yaml"), "AWS_SECRET_ACCESS_KEY")
		contains(t, k.kubectl(t, "get", "serviceaccount", "tiered-sazava", "-o", "yaml"), "role: reader")
	})

	t.Run("a pod may read its zone", func(t *testing.T) {
		helm(t, "zoned", "--set", "replicas=3,rack.fromZone=true,persistence.enabled=false,monitoring.podMonitor=true,monitoring.rules=true,monitoring.dashboard=true")
		contains(t, k.kubectl(t, "get", "prometheusrule", "zoned-sazava", "-o", "jsonpath={.spec.groups[0].rules[0]}"), "sazava_")
		k.create(t, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node", "labels": {"topology.kubernetes.io/zone": "east-1"}}}`)
		account := writeFiles(t, map[string]string{"token": k.kubectl(t, "create", "token", "zoned-sazava"), "ca.crt": string(k.authority.Truststore(certtest.PEM))})
		contains(t, docker(t, "run", "--rm", "--no-healthcheck", "--network=host", "-v", account+":/var/run/secrets/kubernetes.io/serviceaccount",
			"-e", "KUBERNETES_SERVICE_HOST=127.0.0.1", "-e", "KUBERNETES_SERVICE_PORT="+k.port, image, "sazava", "node-label", "node", "topology.kubernetes.io/zone"), "east-1")
	})

	t.Run("one pod becomes three and they roll", func(t *testing.T) {
		own := certtest.NewAuthority().Issue("sazava", "*.sazava-nodes.default.svc.cluster.local", "127.0.0.1")
		k.kubectl(t, "create", "secret", "generic", "tls", "--from-file", writeFiles(t, map[string]string{
			"tls.crt": string(own.ChainPEM()), "tls.key": string(own.KeyPEM()), "ca.crt": string(own.Truststore(certtest.PEM)),
		}))
		k.kubectl(t, "create", "secret", "generic", "logins", "--from-literal=password=the $brokers' own", "--from-literal=users=alice=secret")
		values := filepath.Join(writeFiles(t, map[string]string{"values.yaml": `
tls: {secretName: tls}
sasl: {secretName: logins}
authorization: {enabled: true, superUsers: ["User:alice"]}
external: {enabled: true}
topics: [{name: load, partitions: 3, config: {retention.ms: 86400000000, cleanup.policy: "compact,delete"}}]
`}), "values.yaml")
		helm(t, "sazava", "-f", values)
		pods := []pod{n.startPod(t, k, get[statefulSet](t, k, "statefulset", "sazava"), 0)}
		pods[0].awaitReady(t, k)
		sazava := func(line string) string {
			return pods[0].shell(t, "SAZAVA_PASSWORD=secret sazava "+line+" -b 127.0.0.1:9092 --user alice --tls-ca /etc/sazava/tls/ca.crt")
		}
		contains(t, sazava("topic describe load"), "86400000000")
		contains(t, k.kubectl(t, "get", "service", "sazava", "-o", "jsonpath={.spec.ports[*].port}"), "8081")
		contains(t, pods[0].shell(t, "netstat -ltn"), ":8081 ")
		load, err := workload.StartAt([]string{"127.0.0.1:31090"}, topic, 3, workload.Rate{Records: 50, Size: 100},
			kgo.DialTLSConfig(own.ClientTLS()), kgo.SASL(scram.Auth{User: "alice", Pass: "secret"}.AsSha512Mechanism()))
		check(t, err)
		defer load.Close()
		check(t, load.AwaitProgress(patient(t)))

		// Kubernetes adds the missing pods, and then replaces the old ones from the highest down.
		upgrade := func(more string) {
			helm(t, "sazava", "-f", values, "--set", more)
			set, old := get[statefulSet](t, k, "statefulset", "sazava"), slices.Clone(pods)
			for len(pods) < set.Spec.Replicas {
				pods = append(pods, n.startPod(t, k, set, len(pods)))
			}
			for ordinal := range slices.Backward(old) {
				for _, p := range pods {
					p.awaitReady(t, k)
				}
				pods[ordinal].delete(t)
				pods[ordinal] = n.startPod(t, k, set, ordinal)
				pods[ordinal].awaitReady(t, k)
				check(t, load.AwaitProgress(patient(t)))
			}
		}
		upgrade("replicas=3")
		// The leader's link to the pod that has just come back may take a moment.
		eventually(t, func(context.Context) error {
			if voters := sazava("cluster voters"); strings.Count(voters, "follower") != 2 {
				return fmt.Errorf("the voters are:\n%s", voters)
			}
			return nil
		})
		sazava("topic alter load --replicas 3")
		upgrade(`replicas=3,settings.num\.partitions=2`)
		contains(t, sazava("topic create young"), "2 partitions, 3 replicas")
		check(t, load.Verify(patient(t)))
	})
}

//go:build compose

package compose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/workload"
)

// layOutKafka fills the folder $1 with Java, the libraries that it needs, and Kafka's jars.
const layOutKafka = `set -e
jlink --output "$1/opt/java" --no-header-files --add-modules java.se,jdk.unsupported,jdk.management,jdk.crypto.ec
ldd "$1"/opt/java/bin/java "$1"/opt/java/lib/{server/libjvm,libzip,libnio,libnet}.so | grep -o '\s/[^ ]*' | grep -vF "$1" | sort -u | xargs cp -L --parents -t "$1"
mkdir "$1/opt/kafka"
cp integration/compose/testdata/start-kafka.sh "$1/opt/kafka/start.sh"
if [[ -n $KAFKA_HOME ]]; then
  cp -RL "$KAFKA_HOME/libs" "$1/opt/kafka/libs"
else
  mvn --batch-mode --quiet --file integration/compat/testdata/pom.xml --activate-profiles kafka dependency:copy-dependencies -DoutputDirectory="$1/opt/kafka/libs"
fi`

// kafkaImage returns KAFKA_IMAGE, such as apache/kafka. Without it, it makes an image from this machine's Java, which needs Linux.
func kafkaImage(t *testing.T) string {
	if given := os.Getenv("KAFKA_IMAGE"); given != "" {
		return given
	}
	name, dir := uniqueName(), t.TempDir()
	run(t, nil, "bash", "-c", layOutKafka, "-", dir+"/root")
	docker(t, "build", "-t", name, "-f", "integration/compose/testdata/kafka.Dockerfile", dir)
	t.Cleanup(func() { docker(t, "rmi", name) })
	return name
}

func TestChangingTheImageKeepsKafkasVolume(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	kafka := up(t, "integration/compose/testdata/adoption.yaml", "PORT="+port, "IMAGE="+kafkaImage(t))
	sazava := project{kafka.name, kafka.file, []string{"PORT=" + port, "IMAGE=" + image}}
	client, err := workload.NewClient([]string{"localhost:" + port})
	check(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	awaitTopics := func(want int) (topics kadm.TopicDetails) {
		eventually(t, func(ctx context.Context) (err error) {
			topics, err = admin.ListTopics(ctx)
			return err
		})
		if len(topics) != want {
			t.Fatalf("the topics are %v", topics.Names())
		}
		return topics
	}
	awaitTopics(0)
	load, _ := startLoad(t, 1, "localhost:"+port)
	id := awaitTopics(1)[topic].ID

	// The clients run on throughout.
	sazava.compose(t, "up", "--wait")
	contains(t, sazava.compose(t, "logs"), "adopted Kafka's directories")
	check(t, load.AwaitProgress(patient(t)))
	check(t, load.Verify(patient(t)))
	load.Close()
	_, err = admin.CreateTopic(patient(t), 1, 1, nil, "younger")
	check(t, err)
	ends, err := admin.ListEndOffsets(patient(t), topic)
	check(t, err)

	sazava.compose(t, "stop")
	said := sazava.compose(t, "run", "--rm", "-T", "kafka", "sazava", "adopt", "--undo")
	contains(t, said, "younger-0: the whole log")
	kafka.compose(t, "up", "--wait")
	client, err = workload.NewClient([]string{"localhost:" + port})
	check(t, err)
	defer client.Close()
	if admin = kadm.NewClient(client); awaitTopics(1)[topic].ID != id {
		t.Error("the topic has another id")
	}
	eventually(t, func(ctx context.Context) error {
		kept, err := admin.ListEndOffsets(ctx, topic)
		if err = errors.Join(err, kept.Error()); err == nil {
			contains(t, said, fmt.Sprintf("%s-0: offsets %d to %d\n", topic, kept[topic][0].Offset, ends[topic][0].Offset-1))
		}
		return err
	})
}

package container

import "testing"

func TestABrokerThatSeemsToHavePeersWaitsForZooKeeper(t *testing.T) {
	for environ, want := range map[string]string{
		"KAFKA_BROKER_ID=1": "", "KAFKA_BROKER_ID=2": "true", "KAFKA_CREATE_TOPICS=a:1:2": "true", "KAFKA_MIN_INSYNC_REPLICAS=2": "true",
		"KAFKA_ADVERTISED_HOST_NAME=shop-kafka-2": "true", "KAFKA_ADVERTISED_HOST_NAME=Kafka2.example.com": "true", "KAFKA_ADVERTISED_HOST_NAME=kafka1": "",
	} {
		got, err := service{environ: "KAFKA_ZOOKEEPER_CONNECT=z:2181 " + environ}.translate()
		if err != nil || got.Settings["zookeeper.required"] != want {
			t.Errorf("%s gives %v, %v", environ, got.Settings, err)
		}
	}
}

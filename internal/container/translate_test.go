package container

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"sazava/internal/settings"
)

// A service is what a compose file gives a container.
type service struct {
	environ string // separated by white space
	files   map[string]string
	mounts  []string
	file    string
}

func (s service) translate() (Translation, error) {
	files := fstest.MapFS{}
	for name, text := range s.files {
		files[name[1:]] = &fstest.MapFile{Data: []byte(text)}
	}
	run := func(command string) (string, error) {
		if output, ok := strings.CutPrefix(command, "echo:"); ok {
			return output + "\n", nil
		}
		return "", errors.New("exit status 127")
	}
	return Translate(Machine{
		Environ: strings.Fields(s.environ), Files: files, WorkDir: ownData, Hostname: "0123abcd4567", Run: run,
		Mounts: append([]string{"/", "/proc", "/etc/hosts", ownData}, s.mounts...),
	}, s.file, nil)
}

func TestSettings(t *testing.T) {
	const certs = "/opt/bitnami/kafka/config/certs/"
	for name, c := range map[string]struct {
		service
		want string // key=value, where no value means absent
	}{
		"nothing": {service{}, "listeners=PLAINTEXT://:9092 advertised.listeners= log.dirs=/var/lib/sazava/sazava-data container.network=bridge"},
		"pod":     {service{environ: "KUBERNETES_SERVICE_HOST=10.0.0.1 KAFKA_PORT=tcp://10.0.0.2:9092"}, "container.network=routed listeners=PLAINTEXT://:9092"},
		"client certificates, with stores elsewhere": {service{environ: "KAFKA_CFG_LISTENERS=SSL://:1,SASL_SSL://:2 KAFKA_CFG_SSL_KEYSTORE_LOCATION=/own.jks " +
			"KAFKA_TLS_CLIENT_AUTH=required KAFKA_TLS_SASL_SSL_CLIENT_AUTH=required"}, "ssl.client.auth=required listener.name.sasl_ssl.ssl.client.auth=required"},
		"advertised only": {service{environ: "KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:29092"},
			"listeners=PLAINTEXT://:29092"},
		"apache's variables win": {service{environ: "KAFKA_NUM_PARTITIONS=2", files: map[string]string{
			"/mnt/shared/config/server.properties": "\ufeffnum.partitions=5\r\nnode.id=4\r\n"}}, "num.partitions=2 node.id=4"},
		"bitnami's file wins": {service{environ: "KAFKA_CFG_NUM_PARTITIONS=2 KAFKA_CFG_NODE_ID=0", files: map[string]string{
			"/bitnami/kafka/config/server.properties": "num.partitions=5"}}, "num.partitions=5 node.id=0"},
		"a named file is the only one": {service{file: "my.properties", files: map[string]string{
			ownData + "/my.properties": "node.id=4", "/mnt/shared/config/server.properties": "num.partitions=5"}}, "node.id=4 num.partitions="},
		"bitnami's names": {service{environ: "KAFKA_CFG_NUM_PARTITIONS=2 KAFKA_NUM_PARTITIONS=3 KAFKA_KRAFT_CLUSTER_ID=abc KAFKA_ENABLE_KRAFT=yes KAFKA_CLIENT_USERS=a"},
			"num.partitions=2 cluster.id=abc enable.kraft= client.users="},
		"providers": {service{environ: "KAFKA_CFG_CONFIG_PROVIDERS=env KAFKA_CFG_CONFIG_PROVIDERS_ENV_CLASS=org.apache.kafka.common.config.provider.EnvVarConfigProvider " +
			"KAFKA_CFG_ADVERTISED_LISTENERS=PLAINTEXT://a:${env:AT} AT=29092 KAFKA_CFG_LOG_DIRS=${env:DATA} DATA=/data", mounts: []string{"/data"}},
			"listeners=PLAINTEXT://:29092 log.dirs=/data config.providers="},
		"log level": {service{environ: "KAFKA_LOG4J_ROOT_LOGLEVEL=WARN"}, "log.level=warn"},
		"host and port": {service{environ: "KAFKA_ADVERTISED_HOST_NAME=a.example KAFKA_PORT=9094"},
			"listeners=PLAINTEXT://:9094 advertised.listeners=PLAINTEXT://a.example:9094 port="},
		"listeners win over host and port": {service{environ: "KAFKA_ADVERTISED_HOST_NAME=a KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://b:1"},
			"advertised.listeners=PLAINTEXT://b:1"},
		"commands": {service{environ: "HOSTNAME_COMMAND=echo:h BROKER_ID_COMMAND=echo:7 RACK_COMMAND=echo:r PORT_COMMAND=echo:99 KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://_{HOSTNAME_COMMAND}:_{PORT_COMMAND}"},
			"advertised.listeners=PLAINTEXT://h:99 broker.id=7 broker.rack=r"},
		"separator": {service{environ: "KAFKA_CREATE_TOPICS=a:1:1:compact,delete;b:2:1 KAFKA_CREATE_TOPICS_SEPARATOR=;"},
			"create.topics=a:1:1:[compact,delete],b:2:1 create.topics.separator="},
		"voters are enough": {service{environ: "KAFKA_ZOOKEEPER_CONNECT=z:2181 KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://b:9092 KAFKA_CONTROLLER_QUORUM_VOTERS=1@a:9190,2@b:9191"},
			"node.id=2 listeners=PLAINTEXT://:9092,CONTROLLER://:9191 zookeeper.connect="},

		"confluent's volume":      {service{mounts: []string{"/var/lib/kafka/data"}}, "log.dirs=/var/lib/kafka/data"},
		"bitnami's volume":        {service{mounts: []string{"/bitnami"}}, "log.dirs=/bitnami/kafka/data"},
		"wurstmeister's volume":   {service{mounts: []string{"/kafka"}}, "log.dirs=/kafka/kafka-logs"},
		"apache's volume":         {service{mounts: []string{"/tmp/kraft-combined-logs"}}, "log.dirs=/tmp/kraft-combined-logs"},
		"no volume for data":      {service{mounts: []string{"/tmp", "/bitnami/kafka/config", "/var/lib/kafka/dat"}}, "log.dirs=/var/lib/sazava/sazava-data"},
		"Kafka's data under /tmp": {service{mounts: []string{"/tmp"}, files: map[string]string{"/tmp/kafka-logs/meta.properties": ""}}, "log.dirs=/tmp/kafka-logs"},
		"data stays": {service{mounts: []string{"/kafka"}, files: map[string]string{ownData + "/sazava-data/meta.properties": ""}},
			"log.dirs=/var/lib/sazava/sazava-data"},

		"secrets": {service{
			environ: "KAFKA_SSL_KEYSTORE_FILENAME=k.jks KAFKA_SSL_KEYSTORE_CREDENTIALS=pw KAFKA_SSL_KEY_CREDENTIALS=pw KAFKA_SSL_TRUSTSTORE_FILENAME=t.jks",
			files:   map[string]string{"/etc/kafka/secrets/pw": "\ufeffs3cret \r\n"}},
			"ssl.keystore.location=/etc/kafka/secrets/k.jks ssl.keystore.password=s3cret ssl.key.password=s3cret ssl.truststore.location=/etc/kafka/secrets/t.jks ssl.keystore.filename="},
		"JAAS":               {service{environ: "KAFKA_OPTS=-Djava.security.auth.login.config=/etc/kafka/secrets/j.conf"}, "sasl.jaas.file=/etc/kafka/secrets/j.conf"},
		"bitnami's own JAAS": {service{environ: "KAFKA_OPTS=-Djava.security.auth.login.config=/opt/bitnami/kafka/config/kafka_jaas.conf"}, "sasl.jaas.file="},
		"bitnami's users": {service{
			environ: `KAFKA_CFG_LISTENERS=SASL_PLAINTEXT://:9092 KAFKA_CLIENT_USERS=a,b KAFKA_CLIENT_PASSWORDS_FILE=/run/pw KAFKA_INTER_BROKER_USER=c KAFKA_INTER_BROKER_PASSWORD=3,\`,
			files:   map[string]string{"/run/pw": "1;2\n"}},
			`sasl.plain.users=a=1,b=2,c=3\,\\ sasl.scram.users=a=1,b=2,c=3\,\\ sasl.inter.broker.username=c sasl.inter.broker.password=3,\`},
		"bitnami's stores": {service{
			environ: "KAFKA_CFG_LISTENERS=A_B://:9092 KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=A_B:SSL KAFKA_CERTIFICATE_PASSWORD=p KAFKA_TLS_A_B_CLIENT_AUTH=none",
			files:   map[string]string{certs + "kafka.keystore.jks": "", certs + "kafka.truststore.jks": ""}},
			"ssl.keystore.location=" + certs + "kafka.keystore.jks ssl.truststore.password=p ssl.client.auth=required listener.name.a_b.ssl.client.auth=none"},
		"bitnami's PEM": {service{
			environ: "KAFKA_CFG_LISTENERS=SSL://:9092 KAFKA_TLS_TYPE=PEM KAFKA_TLS_CLIENT_AUTH=none",
			files:   map[string]string{certs + "kafka.keystore.pem": "chain", certs + "kafka.keystore.key": "key"}},
			"ssl.keystore.certificate.chain=chain ssl.keystore.key=key ssl.client.auth=none"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.translate()
			if err != nil {
				t.Fatal(err)
			}
			for pair := range strings.FieldsSeq(c.want) {
				key, want, _ := strings.Cut(pair, "=")
				if text, given := got.Settings[key]; text != want || given != (want != "") {
					t.Errorf("%s is %q, not %q", key, text, want)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		service
		want string
	}{
		{service{environ: "KAFKA_CONTROLLER_QUORUM_VOTERS=1@a:1"}, "add KAFKA_BROKER_ID"},
		{service{environ: "PORT_COMMAND=docker"}, "PORT_COMMAND failed"},
		{service{environ: "KAFKA_SSL_KEY_CREDENTIALS=pw"}, `KAFKA_SSL_KEY_CREDENTIALS names "/etc/kafka/secrets/pw"`},
		{service{environ: "KAFKA_CFG_LISTENERS=SASL_PLAINTEXT://:1 KAFKA_CLIENT_USERS=a"}, "KAFKA_CLIENT_PASSWORDS"},
		{service{file: "/none.properties"}, "does not exist"},
		{service{mounts: []string{"/kafka"}, files: map[string]string{"/kafka/kafka-logs-abc/meta.properties": ""}}, "holds Apache Kafka's data"},
	} {
		if _, err := c.translate(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: the error is %v, and lacks %q", c.service, err, c.want)
		}
	}
}

func TestNotes(t *testing.T) {
	for _, c := range []struct {
		service
		want string
	}{
		{service{environ: "KAFKA_ZOOKEEPER_CONNECT=z:2181 KAFKA_ZOOKEEPER_PROTOCOL=SSL KAFKA_BROKER_ID=1 KAFKA_CONTROLLER_QUORUM_VOTERS=1@a:9190"}, "ZooKeeper is not needed"},
		{service{mounts: []string{"/tmp"}}, "not in the volume at /tmp"},
		{service{environ: "KAFKA_METADATA_LOG_DIR=/tmp/metadata", mounts: []string{"/var/lib/kafka/data"}}, "remove KAFKA_METADATA_LOG_DIR"},
		{service{environ: "KAFKA_LOG_DIRS=/tmp/kraft-combined-logs", mounts: []string{"/var/lib/kafka/data"}}, "set KAFKA_LOG_DIRS=/var/lib/kafka/data"},
	} {
		got, err := c.translate()
		if err != nil || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], c.want) {
			t.Errorf("%+v: the notes are %q, and the error %v", c.service, got.Notes, err)
		}
		if _, warnings, err := settings.FromMap(got.Settings); err != nil || len(warnings) > 0 {
			t.Errorf("%+v: loading gives %q, %v", c.service, warnings, err)
		}
	}
}

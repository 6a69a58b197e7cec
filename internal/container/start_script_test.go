package container

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rs/zerolog"

	"sazava/internal/security"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

func storage(dirs Dirs, args ...string) (string, error) {
	return StorageTool(args, func(string) (Dirs, error) { return dirs, nil })
}

func formatted(t *testing.T, dirs Dirs) *settings.Server {
	t.Helper()
	given, err := dirs.Formatted()
	if err != nil {
		t.Fatal(err)
	}
	s, _, err := settings.FromMap(given)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFormatReachesTheBroker(t *testing.T) {
	dirs := Dirs{filepath.Join(t.TempDir(), "new")}
	if _, err := storage(dirs, "info", "-c", "x"); err == nil {
		t.Error("a new directory counts as formatted")
	}
	salt := base64.StdEncoding.EncodeToString([]byte("salt"))
	for _, args := range [][]string{
		{"format", "-t", "first", "-c", "x", "--standalone", "-S", `SCRAM-SHA-256=[name=a,password="p=1",iterations=8192,salt=` + salt + "]"},
		{"format", "--ignore-formatted", "--cluster-id=-second", "--add-scram=SCRAM-SHA-512=[name=a,saltedpassword=" + salt + ",salt=" + salt + "]"},
	} {
		if _, err := storage(dirs, args...); err != nil {
			t.Fatal(err)
		}
	}
	hashed, _ := sasl.Hash(sasl.ScramSHA256).Salt("p=1", []byte("salt"), 8192)
	want := settings.Credentials{"a": {sasl.ScramSHA256: hashed, sasl.ScramSHA512: sasl.Hash(sasl.ScramSHA512).FromSalted([]byte("salt"), []byte("salt"), 4096)}}
	if s := formatted(t, dirs); s.ClusterID != "-second" || !reflect.DeepEqual(s.Logins().ScramCredentials, want) {
		t.Errorf("the cluster is %q, and the users %v", s.ClusterID, s.Logins().ScramCredentials)
	}

	// The node starts, and then its script runs again.
	if err := os.WriteFile(filepath.Join(dirs[0], "meta.properties"), []byte("cluster.id=-second"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := dirs.ForgetUsers(); err != nil {
		t.Fatal(err)
	}
	if said, err := storage(dirs, "format", "-t", "third", "-S", "SCRAM-SHA-256=[name=b,password=p]"); err != nil || !strings.Contains(said, "already formatted") {
		t.Errorf("a second format gives %q, %v", said, err)
	}
	if s := formatted(t, dirs); s.ClusterID != "-second" || len(s.Logins().ScramCredentials) > 0 {
		t.Errorf("after a restart the cluster is %q, and the users %v", s.ClusterID, s.Logins().ScramCredentials)
	}
	if said, err := storage(dirs, "info"); err != nil || !strings.Contains(said, "cluster.id=-second") {
		t.Errorf("info gives %q, %v", said, err)
	}
	if id, err := storage(nil, "random-uuid"); err != nil || len(id) != 22 {
		t.Errorf("random-uuid gives %q, %v", id, err)
	}
}

func TestBadUsersFailTheFormat(t *testing.T) {
	for spec, want := range map[string]string{
		"PLAIN=[name=a,password=hunter2]":                      "SCRAM-SHA-512",
		"SCRAM-SHA-256=[password=hunter2]":                     "no name",
		"SCRAM-SHA-256=[name=a]":                               "either password",
		"SCRAM-SHA-256=[name=a,password=b,hunter2]":            "comma",
		"SCRAM-SHA-256=[name=a,password=hunter2,iterations=1]": "iterations",
		"SCRAM-SHA-256=[name=a,saltedpassword=hunter22]":       "its salt",
	} {
		if _, err := storage(Dirs{t.TempDir()}, "format", "-S", spec); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error with %q and no secret", spec, err, want)
		}
	}
}

func TestCommandsThatNameZooKeeper(t *testing.T) {
	for line, want := range map[string]string{
		"--list --zookeeper z:2181/k": "z:2181/k --list",
		"-zookeeper=z --list":         "z --list",
		"--authorizer a.B --authorizer-properties zookeeper.connect=z --list": "z --list",
		"--zookeeper z --bootstrap-server b":                                  "",
		"--list --zookeeper":                                                  "",
	} {
		call, found := FindZooKeeperCall(strings.Fields(line))
		if got := call.Connect + " " + strings.Join(call.Args, " "); found != (want != "") || found && got != want {
			t.Errorf("%s: got %q, %t", line, got, found)
		}
	}
	dirs := Dirs{t.TempDir()}
	call, _ := FindZooKeeperCall(strings.Fields("--zookeeper z --alter --add-config SCRAM-SHA-256=[iterations=8192,password=a],SCRAM-SHA-512=[password=b] --entity-type users --entity-name ann"))
	if err := call.AddUserAtStart(dirs); err != nil {
		t.Fatal(err)
	}
	if users := formatted(t, dirs).Logins().ScramCredentials; len(users["ann"]) != 2 || users["ann"][sasl.ScramSHA256].Iterations != 8192 {
		t.Errorf("the users are %v", users)
	}
}

func TestVariablesAreReadAsTheImagesPasteThem(t *testing.T) {
	const login = "KAFKA_LISTENER_NAME_A_PLAIN_SASL_JAAS_CONFIG="
	for variable, want := range map[string]string{
		login + "M required \\\n  a=\"b\" \\\n  c=\"d\";\n":            "M required a=\"b\" c=\"d\";\n",
		login + `M required \ a=\"b\";`:                                `M required  a="b";`,
		login + `M required a="b\\c";`:                                 `M required a="b\\c";`,
		`KAFKA_SSL_KEYSTORE_KEY=-----BEGIN A-----\nb\n-----END A-----`: "-----BEGIN A-----\nb\n-----END A-----",
		`KAFKA_SSL_PRINCIPAL_MAPPING_RULES=RULE:(\\w+)\.a/$1/`:         `RULE:(\w+)\.a/$1/`,
		"KAFKA_SUPER_USERS=User:a;\\\n  User:b":                        "User:a;User:b",
		`KAFKA_SSL_KEY_PASSWORD=a\ b\\`:                                `a\ b\\`,
		`KAFKA_CREATE_TOPICS="a:1:1,b:x,a:2:1,c:1:1:nonsense,d:2"`:     "a:1:1,d:2",
	} {
		got, err := Translate(Machine{Environ: []string{variable}, Files: fstest.MapFS{}}, "", nil)
		for key := range settings.FromEnviron([]string{variable}) {
			if err != nil || got.Settings[key] != want {
				t.Errorf("%s: got %q, %v; want %q", variable, got.Settings[key], err, want)
			}
		}
	}
}

func TestLinesAppendedAfterConfigureWin(t *testing.T) {
	script, err := os.ReadFile("../../docker/install.sh")
	if err != nil || !strings.Contains(string(script), strings.TrimSpace(configuredMark)) {
		t.Fatalf("the configure step leaves another mark (%v)", err)
	}
	got, err := service{environ: "KAFKA_NODE_ID=2 KAFKA_NUM_PARTITIONS=2", files: map[string]string{confluentFile: "node.id=1" + configuredMark + "num.partitions=3"}}.translate()
	if err != nil || got.Settings["node.id"] != "2" || got.Settings["num.partitions"] != "3" {
		t.Errorf("got %v, %v", got.Settings, err)
	}
}

func TestOwnControllerIsKnownByItsNames(t *testing.T) {
	node, _, err := settings.FromMap(map[string]string{"process.roles": "controller", "listeners": "CONTROLLER://:9093", "controller.quorum.voters": "1@one:9093,2@two:9093"})
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{"localhost:9093": true, "two:9093,one:9093": true, "two:9093": false, "localhost:9092": false} {
		if NamesOwnController(node, address) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}

func TestBitnamisControllerHasItsOwnLogin(t *testing.T) {
	got, err := service{environ: `KAFKA_CFG_PROCESS_ROLES=controller,broker KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=1@a:9093,2@b:9093
		KAFKA_CFG_ADVERTISED_LISTENERS=SASL_PLAINTEXT://a:9092 KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:SASL_PLAINTEXT
		KAFKA_CLIENT_USERS=ann KAFKA_CLIENT_PASSWORDS=a KAFKA_CONTROLLER_USER=voter KAFKA_CONTROLLER_PASSWORD=v"\`}.translate()
	if err != nil {
		t.Fatal(err)
	}
	node, _, err := settings.FromMap(got.Settings)
	if err != nil {
		t.Fatal(err)
	}
	port, err := security.NewControllerPort(node, nil, func() bool { return true }, zerolog.Nop())
	if err != nil || node.ControllerListener.Port != 9093 || port.OwnUser != "voter" {
		t.Fatalf("the port is %+v at %v: %v", port, node.ControllerListener, err)
	}
	for user, password := range map[string]string{"voter": `v"\`, "ann": "a"} {
		if _, err := security.CheckPassword(t.Context(), port.Mechanisms[0], user, password); (err == nil) != (user == "voter") {
			t.Errorf("%s at the controller port: %v", user, err)
		}
	}
}

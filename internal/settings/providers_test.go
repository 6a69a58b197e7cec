package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withProviders makes files in a new working directory, and returns the variables that name all three providers.
func withProviders(t *testing.T, files map[string]string, more ...string) []string {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return append(more, "KAFKA_CONFIG_PROVIDERS=env, file,my-Dir,vault",
		"KAFKA_CONFIG_PROVIDERS_ENV_CLASS="+kafkaProvider+"EnvVarConfigProvider",
		"KAFKA_CONFIG_PROVIDERS_FILE_CLASS="+kafkaProvider+"FileConfigProvider",
		"KAFKA_CONFIG_PROVIDERS_MY_DIR_CLASS="+kafkaProvider+"DirectoryConfigProvider",
		"KAFKA_CONFIG_PROVIDERS_VAULT_CLASS=com.example.Vault")
}

func TestProvidersFillInEveryKindOfSetting(t *testing.T) {
	environ := withProviders(t, map[string]string{
		"in/a.properties": "\ufeff# note\r\ncount = 7\r\na\\:b=č\r\n",
		"in/password":     "\xff\xfep\x00$\x001\x00\r\x00\n\x00",
	}, "KAFKA_ALL=d=e,f=g", `KAFKA_ONE=c,eve=\\`, "DATA=/data", "PORT=19092", "KAFKA_STORE_PASSWORD=x${env:DATA}", "KAFKA_ADVERTISED_LISTENERS=SASL_SSL://a:${env:PORT}")
	in, _ := filepath.Abs("in")
	s, warnings := load(t, Sources{Environ: append(environ,
		"KAFKA_CONFIG_PROVIDERS_ENV_PARAM_ALLOWLIST_PATTERN=DATA|PORT|KAFKA_.*", "KAFKA_CONFIG_PROVIDERS_FILE_PARAM_ALLOWED_PATHS="+t.TempDir()+", "+in,
	), Overrides: []string{
		"log.dirs=${env:DATA}/a,${env:DATA}/b", "num.partitions=${file:in/a.properties:count}", "broker.rack=${file:" + in + "/a.properties:a:b}",
		"sasl.plain.users=a=${my-Dir:in:password},b=${env:KAFKA_ONE},${env:KAFKA_ALL}", "listener.name.sasl_ssl.ssl.keystore.password=${env:KAFKA_STORE_PASSWORD}",
		"inter.broker.listener.name=SASL_SSL", "metric.reporters=${vault:a}", "num.io.threads=${vault:a}",
	}})
	equal(t, "directories", s.LogDirs, []string{"/data/a", "/data/b"})
	equal(t, "partitions", s.NumPartitions, 7)
	equal(t, "rack", s.Rack, "č")
	equal(t, "port", s.Listeners[0].Port, 19092)
	equal(t, "users", s.Security("SASL_SSL").SASL.PlainUsers, map[string]string{"a": "p$1", "b": `c,eve=\\`, "d": "e", "f": "g"})
	equal(t, "password", s.Security("SASL_SSL").TLS.Stores.KeystorePassword, "x${env:DATA}")
	if all := strings.Join(warnings, "\n"); strings.Contains(all, "config.providers") || strings.Contains(all, "store.password") {
		t.Errorf("got the warnings %s", all)
	}
}

func TestAnUnfilledPlaceholderStopsTheStart(t *testing.T) {
	environ := withProviders(t, map[string]string{
		"in/a": "key=hunter2", "inside/a": "key=hunter2", "in/latin": "hunter2 \xe8", "in/large": strings.Repeat("a", providedBytesMax+1),
		"${env:OLD}/meta.properties": "",
	}, "SECRET=hunter2", "EMPTY=", "OLD=/data", "NESTED=${env:OLD}")
	if err := os.Symlink("../inside/a", "in/link"); err != nil {
		t.Fatal(err)
	}
	in, _ := filepath.Abs("in")
	onlyIn := " config.providers.file.param.allowed.paths=" + in + " config.providers.my-Dir.param.allowed.paths=" + in
	for given, want := range map[string]string{
		"log.dirs=${env:DATA}":                                                           `"DATA" is not set`,
		"log.dirs=${env:DATA} config.providers=":                                         "name its provider in config.providers",
		"num.partitions=${env:DATA} config.providers=":                                   "name its provider in config.providers",
		"ssl.key.password=${a:hunter2} config.providers=":                                "name its provider in config.providers",
		"ssl.key.password=a${hunter2:b}":                                                 "not in config.providers",
		"log.dirs=${vault:a}":                                                            "config.providers.vault.class",
		"log.dirs=${env:DATA:-/data}":                                                    "nor a default",
		"log.dirs=${DATA}":                                                               "names no directory",
		"log.dir=${env:NESTED}":                                                          "names no directory",
		"metadata.log.dir=${env:EMPTY}":                                                  "names no directory",
		"log.dirs=${env:OLD}":                                                            "move it",
		"num.partitions=${env:SECRET}":                                                   "num.partitions must be a whole number",
		"broker.rack=${file:in/a:other}":                                                 `no key "other"`,
		"broker.rack=${file:key}":                                                        "names no file",
		"broker.rack=${file:in/none:key}":                                                "no such file",
		"broker.rack=${file:in:key}":                                                     "not a regular file",
		"broker.rack=${file:in/latin:key}":                                               "UTF-8",
		"broker.rack=${my-Dir:in:latin}":                                                 "UTF-8",
		"broker.rack=${my-Dir:in:large}":                                                 "has over",
		"broker.rack=${my-Dir:in:../inside/a}":                                           "right in it",
		"broker.rack=${file:inside/a:key}" + onlyIn:                                      "outside",
		"broker.rack=${file:in/../inside/a:key}" + onlyIn:                                "outside",
		"broker.rack=${my-Dir:in:link}" + onlyIn:                                         "outside",
		"broker.rack=${file:in/a:key} config.providers.file.param.allowed.paths=in":      "absolute",
		"broker.rack=${env:SECRET} config.providers.env.param.allowlist.pattern=SEC|RET": "does not match",
		"broker.rack=${env:SECRET} config.providers.env.param.allowlist.pattern=(?!S).*": "does not match",
	} {
		_, _, err := Load(Sources{Environ: environ, Overrides: strings.Fields(given)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error that says %q and no secret", given, err, want)
		}
	}
}

func TestAClientFillsInOnlyWithProviders(t *testing.T) {
	given := map[string]string{"client.id": "${env:ID}"}
	for _, want := range []string{"${env:ID}", "a"} {
		if err := FillClient(given, []string{"ID=a"}); err != nil || given["client.id"] != want {
			t.Fatalf("got %v, %v", given, err)
		}
		given[providersKey], given["config.providers.env.class"] = "env", kafkaProvider+"EnvVarConfigProvider"
	}
}

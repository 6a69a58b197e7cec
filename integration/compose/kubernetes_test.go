//go:build compose

package compose

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sazava/integration/internal/cluster"
	"sazava/internal/security/certtest"
)

// An apiServer is Kubernetes' own. It admits objects, and runs nothing.
type apiServer struct {
	port string
	// authority has signed its certificate.
	authority *certtest.Identity
	env       []string
}

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o755))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func startAPIServer(t *testing.T) *apiServer {
	etcd := cluster.Prepare(t, cluster.Config{ExternalEtcd: true, Serve: []string{"unused"}}).Etcd
	check(t, etcd.Start())
	k := &apiServer{port: freePort(t), authority: certtest.NewAuthority()}
	own := k.authority.Issue("kubernetes", "127.0.0.1")
	dir := writeFiles(t, map[string]string{
		"key": string(own.KeyPEM()), "chain": string(own.ChainPEM()), "ca": string(own.Truststore(certtest.PEM)), "tokens": "secret,admin,1,system:masters\n",
		"config": `{"kind": "Config", "apiVersion": "v1", "current-context": "test",
			"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:` + k.port + `", "certificate-authority": "ca"}}],
			"users": [{"name": "test", "user": {"token": "secret"}}], "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`,
	})
	k.env = []string{"KUBECONFIG=" + filepath.Join(dir, "config"), "HOME=" + dir}
	server := exec.Command("kube-apiserver", "--etcd-servers=http://"+etcd.Address, "--bind-address=127.0.0.1", "--secure-port="+k.port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24", "--permit-port-sharing",
		"--tls-cert-file=chain", "--tls-private-key-file=key", "--token-auth-file=tokens", "--authorization-mode=RBAC",
		"--service-account-issuer=test", "--service-account-key-file=chain", "--service-account-signing-key-file=key")
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	server.Dir, server.Stderr = dir, log
	check(t, server.Start())
	t.Cleanup(func() { _ = errors.Join(server.Process.Kill(), server.Wait(), log.Close()) })
	eventually(t, func(context.Context) error {
		if output, err := k.try("kubectl", "get", "namespace", "default"); err != nil {
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s%s", output, said[max(0, len(said)-2000):])
		}
		return nil
	})
	return k
}

func (k *apiServer) try(name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = "../..", append(os.Environ(), k.env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (k *apiServer) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, k.env, "kubectl", args...)
}

func (k *apiServer) create(t *testing.T, object string) {
	t.Helper()
	k.kubectl(t, "create", "-f", writeFiles(t, map[string]string{"object.json": object}))
}

func get[T any](t *testing.T, k *apiServer, kind, name string) (object T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(k.kubectl(t, "get", kind, name, "-o", "json")), &object))
	return object
}

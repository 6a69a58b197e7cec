package cluster

import (
	"os"
	"path/filepath"
	"slices"
)

// An Etcd is the etcd module's own server, as one member at its default limits.
type Etcd struct {
	Process
	Address string
}

func (c *Cluster) newEtcd(host Host) (*Etcd, error) {
	binary, err := EtcdBinary()
	if err != nil {
		return nil, err
	}
	e := new(Etcd)
	if e.Address, err = c.ReserveOn(host); err != nil {
		return nil, err
	}
	peerAddress, err := c.ReserveOn(host)
	if err != nil {
		return nil, err
	}
	client, peer := "http://"+e.Address, "http://"+peerAddress
	e.Dir = filepath.Join(c.dir, "etcd")
	e.command = slices.Concat(host.Enter, []string{
		binary, "--data-dir=data", "--log-level=error",
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	})
	return e, os.Mkdir(e.Dir, 0o755)
}

// Wipe deletes etcd's data.
func (e *Etcd) Wipe() error { return os.RemoveAll(filepath.Join(e.Dir, "data")) }

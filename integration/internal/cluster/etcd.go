package cluster

import (
	"os"
	"path/filepath"
)

// An Etcd is the etcd module's own server, as one member at its default limits.
type Etcd struct {
	Process
	Address string
}

func (c *Cluster) newEtcd() (*Etcd, error) {
	binary, err := etcdBinary()
	if err != nil {
		return nil, err
	}
	e := new(Etcd)
	if e.Address, err = c.Reserve(); err != nil {
		return nil, err
	}
	peerAddress, err := c.Reserve()
	if err != nil {
		return nil, err
	}
	client, peer := "http://"+e.Address, "http://"+peerAddress
	e.Dir = filepath.Join(c.dir, "etcd")
	e.command = []string{
		binary, "--data-dir=data", "--log-level=error",
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}
	return e, os.Mkdir(e.Dir, 0o755)
}

// Wipe deletes etcd's data.
func (e *Etcd) Wipe() error { return os.RemoveAll(filepath.Join(e.Dir, "data")) }

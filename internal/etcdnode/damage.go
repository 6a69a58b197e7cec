package etcdnode

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

// reopenMember starts the member that the directory holds. It sets damaged files aside, and then returns neither a member nor an error.
func (n *Node) reopenMember(cfg config.ServerConfig) (m *member, err error) {
	if err = checkDatabase(cfg.BackendPath(), n.settings.EtcdPrefix); err == nil {
		m, err = n.startMember(cfg)
	}
	if _, final := errors.AsType[finalError](err); err == nil || final || isOfSystem(err) {
		return m, err
	}
	return nil, n.setDamageAside(err)
}

func (n *Node) setDamageAside(cause error) error {
	n.log.Error().Err(cause).Str("directory", n.directory.path).Msg("the metadata's files are damaged, and are set aside as member" + replacedSuffix)
	n.backups.damaged.Note(time.Now(), n.directory.path)
	return n.directory.setAside()
}

// isOfSystem tells a lack of room, rights or descriptors, and a failing disk, from files that are wrong or missing.
func isOfSystem(err error) bool {
	_, ok := errors.AsType[syscall.Errno](err)
	return ok && !errors.Is(err, fs.ErrNotExist)
}

// newServer returns as an error what etcd would end the process for.
func newServer(cfg config.ServerConfig) (server *etcdserver.EtcdServer, err error) {
	defer recoverInto(&err)
	return etcdserver.NewServer(cfg)
}

func recoverInto(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("%v", cause)
	}
}

// checkDatabase reads all of it, since etcd would meet damage on goroutines of its own, where nothing can catch the panic.
func checkDatabase(path, prefix string) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer recoverInto(&err)
	database, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: askTimeout})
	if errors.Is(err, syscall.EBADF) { // It takes an empty file for a new one, which it cannot write.
		return errors.New("the database is empty")
	} else if err != nil {
		return err
	}
	defer database.Close()
	return database.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			holdsKeys := string(name) == string(schema.Key.Name())
			var last string
			return bucket.ForEach(func(key, value []byte) error {
				if string(key) <= last && last != "" {
					return errors.New("the database's keys are out of order")
				}
				last = string(key)
				if !holdsKeys {
					return nil
				}
				return checkValue(value, prefix)
			})
		})
	})
}

func checkValue(stored []byte, prefix string) error {
	var kv mvccpb.KeyValue
	if err := proto.Unmarshal(stored, &kv); err != nil {
		return err
	}
	if strings.HasPrefix(string(kv.Key), prefix+"/") && len(kv.Value) > 0 && kv.Value[0] == '{' && !json.Valid(kv.Value) {
		return fmt.Errorf("the value of %.200q is not JSON", kv.Key)
	}
	return nil
}

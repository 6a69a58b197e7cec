package discovery

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	sessionTimeout = 6 * time.Second
	connectTimeout = 500 * time.Millisecond
	livePrefix     = "live-"
	// entriesMax bounds what is read of a ZooKeeper that anyone may write to.
	entriesMax = 2000
)

// A session is a connection in which the node is registered.
type session struct {
	conn   *zk.Conn
	events <-chan zk.Event
	root   string
	// told is what the node's entry says.
	told entry
	id   int64
}

type silence struct{}

func (silence) Printf(string, ...any) {}

// close returns once the client's goroutines have ended.
func (s *session) close() {
	s.conn.Close()
	for range s.events {
	}
}

func (d *Directory) connect(ctx context.Context) (*session, error) {
	conn, events, err := zk.Connect(d.Settings.ZooKeeper.Servers, sessionTimeout, zk.WithLogger(silence{}))
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, events: events, root: path.Join("/", d.Settings.ZooKeeper.Chroot, "sazava")}
	if err = s.awaitSession(ctx); err == nil {
		err = d.register(s)
	}
	if err == nil {
		err = d.refresh(s)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) awaitSession(ctx context.Context) error {
	for timeout := time.After(connectTimeout); ; {
		select {
		case event := <-s.events:
			switch event.State {
			case zk.StateHasSession:
				s.id = s.conn.SessionID()
				return nil
			case zk.StateConnected:
				timeout = time.After(sessionTimeout)
			default:
			}
		case <-timeout:
			return errors.New("it does not answer")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) create(name string, content []byte, flags int32) error {
	_, err := s.conn.Create(name, content, flags, zk.WorldACL(zk.PermAll))
	return err
}

func (s *session) makeRoot(name string) error {
	if name == "/" {
		return nil
	}
	err := s.makeRoot(path.Dir(name))
	if exists, _, _ := s.conn.Exists(name); err == nil && !exists {
		err = s.create(name, nil, 0)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

func (s *session) znode(prefix string, id int32) string {
	return path.Join(s.root, prefix+strconv.Itoa(int(id)))
}

func (d *Directory) own() entry {
	return entry{Host: d.self.Host, Port: d.self.Port, Established: d.established.Load(), Generated: d.Settings.GeneratesID(), Plaintext: d.plaintextAddress()}
}

func (e entry) encode() []byte {
	content, _ := json.Marshal(e) // It holds only text and numbers.
	return content
}

// register writes the entry and the sign of life in one step, so that nobody passes over a node that is older than itself.
func (d *Directory) register(s *session) error {
	if err := s.makeRoot(s.root); err != nil {
		return err
	}
	entries, err := s.read()
	if err != nil {
		return err
	}
	id := d.self.ID
	if id < 0 {
		id = nextID(entries)
	}
	s.told = d.own()
	open := zk.WorldACL(zk.PermAll)
	live := &zk.CreateRequest{Path: s.znode(livePrefix, id), Acl: open, Flags: zk.FlagEphemeral}
	rewrite := &zk.SetDataRequest{Path: s.znode("", id), Data: s.told.encode(), Version: -1}
	switch i := slices.IndexFunc(entries, func(e entry) bool { return e.id == id }); {
	case i < 0:
		_, err = s.conn.Multi(&zk.CreateRequest{Path: rewrite.Path, Data: rewrite.Data, Acl: open}, live)
	case entries[i].live: // by the session of a process that was killed
		_, err = s.conn.Multi(rewrite, &zk.DeleteRequest{Path: live.Path, Version: -1}, live)
	default:
		_, err = s.conn.Multi(rewrite, live)
	}
	if err == nil && d.self.ID < 0 {
		d.self.ID = id
	}
	return err
}

func (d *Directory) refresh(s *session) error {
	if s.conn.SessionID() != s.id {
		return zk.ErrSessionExpired
	}
	if own := d.own(); own != s.told {
		if _, err := s.conn.Set(s.znode("", d.self.ID), own.encode(), -1); err != nil {
			return err
		}
		s.told = own
	}
	entries, err := s.read()
	if err == nil {
		d.entries.Store(&entries)
	}
	return err
}

// read passes over what is not an entry.
func (s *session) read() (entries []entry, err error) {
	names, _, err := s.conn.Children(s.root)
	for _, name := range names[:min(len(names), entriesMax)] {
		id, notID := strconv.ParseUint(name, 10, 30)
		if notID != nil {
			continue
		}
		content, stat, err := s.conn.Get(path.Join(s.root, name))
		if err != nil {
			return nil, err
		}
		e := entry{id: int32(id), created: stat.Czxid, live: slices.Contains(names, livePrefix+name)}
		if json.Unmarshal(content, &e) == nil {
			entries = append(entries, e)
		}
	}
	return entries, err
}

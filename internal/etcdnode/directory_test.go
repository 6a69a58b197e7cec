package etcdnode

import (
	"os"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/datadir"
)

func stoppedLone(t *testing.T) *site {
	s := newSite(t, nil)
	start(t, s)
	s.put(t, "k", "v")
	check(t, s.Close())
	return s
}

func TestALogThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	t.Parallel()
	s := stoppedLone(t)
	log := datadir.ToWALDir(s.dir)
	// A link to itself stops root too, as a lack of rights would not.
	check(t, os.Rename(log, log+".away"))
	check(t, os.Symlink(log, log))
	s.refused(t, log)
	check(t, os.Remove(log))
	check(t, os.Rename(log+".away", log))
	start(t, s)
	s.has(t, "k", "v")
}

func TestADatabaseWithoutItsLogIsKept(t *testing.T) {
	t.Parallel()
	s := stoppedLone(t)
	check(t, os.RemoveAll(datadir.ToWALDir(s.dir)))
	start(t, s)
	_, err := os.Stat(datadir.ToMemberDir(s.dir) + replacedSuffix + "/snap/db")
	check(t, err)
}

func TestAMemberThatIsHalfMadeIsNotEstablished(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, nil, t.TempDir())
	check(t, n.directory.reset())
	_, err := n.startMember(n.memberConfig(loneAddress))
	check(t, err)
	stored, err := (&directory{path: n.directory.path}).load(n.settings.NodeID)
	if check(t, err); stored.Established {
		t.Error("a start after a crash would go on with it")
	}
}

package reply

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"sazava/protocol/internal/backlog"
	"sazava/protocol/records"
)

// A source gives sendfile one file, and reads from memory.
type source struct {
	io.ReaderAt
	file *os.File
}

func (s source) Descriptor(int64) (int, bool) { return int(s.file.Fd()), true }
func (source) Truncations() uint64            { return 0 }
func (source) Release()                       {}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestRecordsAreCopiedWhereSendfileIsRefused(t *testing.T) {
	content, dir := bytes.Repeat([]byte("0123456"), 50_000), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "log"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	// The kernel refuses to send from a directory as it does from a file system that cannot splice.
	plain, refused := must(os.Open(filepath.Join(dir, "log")))(t), must(os.Open(dir))(t)
	defer plain.Close()
	defer refused.Close()
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	defer listener.Close()
	client := must(net.Dial("tcp", listener.Addr().String()))(t)
	defer client.Close()
	conn := must(listener.AcceptTCP())(t)
	received := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(client)
		received <- all
	}()

	account := backlog.NewLedger(1 << 30).Open(func(error) {})
	w := NewWriter(conn, must(conn.SyscallConn())(t), new(sync.Pool), account, time.Minute)
	for range 2 {
		w.buffer = new([]byte("abcd"))
		for i, file := range []*os.File{plain, refused, plain} {
			region := records.Region{Source: source{bytes.NewReader(content), file}, Position: int64(i), Size: len(content) - i}
			w.splices = append(w.splices, splice{i + 1, region})
		}
		if err := w.Flush(); err != nil {
			t.Error(err)
		}
	}
	conn.Close()
	reply := slices.Concat([]byte("a"), content, []byte("b"), content[1:], []byte("c"), content[2:], []byte("d"))
	if got := <-received; !bytes.Equal(got, slices.Concat(reply, reply)) {
		t.Errorf("got %d bytes that differ from the %d of two replies", len(got), 2*len(reply))
	}
}

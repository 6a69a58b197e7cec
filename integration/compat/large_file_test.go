//go:build compat

package compat

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestGoSourcesComeBackByteForByte(t *testing.T) {
	text := goSources(t)
	count := strings.Count(text, "\n")
	if count < 2_000_000 {
		t.Fatalf("the toolchain's sources have only %d lines", count)
	}
	c := startSite(t, 1)
	c.createTopic(t, "sources", 1, 1, "segment.bytes=16777216")

	middle := len(text)/2 + strings.IndexByte(text[len(text)/2:], '\n') + 1
	c.tool(t, "console-producer", "--topic", "sources").input(text[:middle]).run()
	c.kill(t, 1)
	c.restart(t)
	c.tool(t, "console-producer", "--topic", "sources").input(text[middle:]).run()
	c.stop(t, 1)
	c.restart(t)

	equal(t, "end offset", c.endOffset(t, "sources"), int64(count))
	if segments := len(c.partitionFiles(t, 1, "sources-0", "*.log")); segments < 3 {
		t.Errorf("the log has only %d segments", segments)
	}
	read := c.tool(t, "console-consumer", "--topic", "sources", "--from-beginning", "--max-messages", strconv.Itoa(count)).run()
	if read != text {
		t.Errorf("%d bytes went in, and %d different ones came out", len(text), len(read))
	}
	t.Logf("%d lines, %d bytes", count, len(text))
}

// goSources joins the toolchain's .go files. It leaves out what the console
// producer cannot carry: a line over its 1 MB limit, or one that it would
// change by decoding it or by splitting it at a carriage return.
func goSources(t *testing.T) string {
	t.Helper()
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())(t)))
	var text strings.Builder
	err := filepath.WalkDir(filepath.Join(root, "src")+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(path)
		for line := range bytes.Lines(source) {
			if line = bytes.TrimSuffix(line, []byte("\n")); len(line) < 1_000_000 && utf8.Valid(line) && !bytes.ContainsRune(line, '\r') {
				text.Write(line)
				text.WriteByte('\n')
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

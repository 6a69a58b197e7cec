// Package layout holds the code to the import rules of docs/internals/architecture.md.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// mayImport lists, for each layer, what it may use of the others. All may use internal/.
var mayImport = map[string][]string{
	"cmd":         {"broker", "adopt"},
	"brokertest":  {"broker"},
	"adopt":       {"storage", "controller/backup", "controller/keys", "protocol/batch"},
	"broker":      {"adopt", "coordinator", "replication", "storage", "controller", "protocol", "registry"},
	"registry":    {"replication", "storage", "protocol/batch", "protocol/peer"},
	"coordinator": {"replication", "storage", "protocol/batch", "protocol/records", "protocol/peer"},
	"replication": {"storage", "protocol/batch", "protocol/records", "protocol/peer", "protocol/spec"},
	"storage":     {"protocol/batch", "protocol/records"},
	"controller":  {"protocol/peer"},
	"protocol":    {},
	"internal":    {"storage/vfs", "storage/reserve", "controller/keys", "controller/balance", "controller/backup", "registry/schema", "registry/serde"},
}

// reachEtcd are the folders that may import etcd, or a package that does.
var reachEtcd = []string{"cmd", "broker", "brokertest", "controller", "internal/etcdnode", "internal/health"}

// rules are the packages that use no clock, lock or goroutine.
var rules = []string{
	"controller/backup", "controller/balance", "controller/moves", "controller/internal/topics", "controller/keys", "controller/placement", "controller/reconcile",
	"controller/registration", "controller/round", "controller/transition",
	"coordinator/group", "coordinator/internal/deadline", "coordinator/txn",
	"coordinator/streams",
	"coordinator/share/delivery", "coordinator/share/members", "coordinator/share/state",
	"replication/replica", "storage/epochs", "storage/producers",
}

var clocks = []string{"Now", "Since", "Until", "After", "AfterFunc", "Sleep", "Tick", "NewTimer", "NewTicker"}

func within(dir string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return dir == root || strings.HasPrefix(dir, root+"/") })
}

func breaches(t *testing.T, files fs.FS) (found []string) {
	t.Helper()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == "integration" || len(name) > 1 && name[0] == '.') {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		if err == nil {
			for _, breach := range append(badImports(path.Dir(name), file), impurities(path.Dir(name), file)...) {
				found = append(found, name+" "+breach)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func badImports(dir string, file *ast.File) (found []string) {
	layer, _, _ := strings.Cut(dir, "/")
	allowed, known := mayImport[layer]
	if !known {
		return []string{"is in no known layer"}
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		own, ours := strings.CutPrefix(imported, "sazava/")
		etcd := strings.HasPrefix(imported, "go.etcd.io/") || own == "controller" || within(own, "internal/etcdnode", "internal/health")
		if ours && !within(own, append(allowed, layer, "internal")...) || etcd && !within(dir, reachEtcd...) ||
			within(dir, rules...) && (etcd || imported == "net" || within(imported, "sync", "os")) {
			found = append(found, "imports "+imported)
		}
	}
	return found
}

func impurities(dir string, file *ast.File) (found []string) {
	if !within(dir, rules...) {
		return nil
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.GoStmt:
			found = append(found, "starts a goroutine")
		case *ast.SelectorExpr:
			if pkg, ok := node.X.(*ast.Ident); ok && pkg.Name == "time" && slices.Contains(clocks, node.Sel.Name) {
				found = append(found, "reads the clock")
			}
		}
	}
	return found
}

func TestTheCodeKeepsToItsLayers(t *testing.T) {
	files := os.DirFS("../..")
	for _, dir := range rules {
		if _, err := fs.Stat(files, dir); err != nil {
			t.Error(err)
		}
	}
	for _, breach := range breaches(t, files) {
		t.Error(breach)
	}
}

func TestEachKindOfBreachIsFound(t *testing.T) {
	for name, source := range map[string]string{
		"storage/a.go":           `import "sazava/replication/partition"`,
		"controller/a.go":        `import "sazava/protocol"`,
		"protocol/a.go":          `import "go.etcd.io/etcd/client/v3"`,
		"internal/cli/a.go":      `import "sazava/internal/etcdnode"`,
		"coordinator/txn/a.go":   `import "sync/atomic"`,
		"coordinator/group/a.go": `var now = time.Now`,
		"storage/epochs/a.go":    `func f() { go f() }`,
		"elsewhere/a.go":         ``,
	} {
		if found := breaches(t, fstest.MapFS{name: {Data: []byte("package a\n" + source)}}); len(found) != 1 {
			t.Errorf("%s with %s gives %q", name, source, found)
		}
	}
}

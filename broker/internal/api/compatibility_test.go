package api

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

var update = flag.Bool("update", false, "rewrite the end of docs/reference/compatibility.md")

func TestCompatibilityReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/reference/compatibility.md"
	const marker = "<!-- What follows is generated from the API table by `make docs`. -->\n"
	page, err := os.ReadFile(path)
	must(t, err)
	prose, _, _ := strings.Cut(string(page), marker)
	want := prose + marker + apiReference()
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Error("docs/reference/compatibility.md is stale: run make docs")
	}
}

func apiReference() string {
	var page strings.Builder
	page.WriteString("\n## APIs\n\n| Key | API | Versions |\n|--:|---|---|\n")
	table := Routes()
	slices.SortFunc(table, func(a, b Route) int { return int(a.Key - b.Key) })
	for _, r := range table {
		fmt.Fprintf(&page, "| %d | %s | %d to %d |\n", r.Key, r.Key.Name(), r.Min, r.Max)
	}
	var absent []string
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if key.Request() != nil && !slices.ContainsFunc(table, func(r Route) bool { return r.Key == key }) {
			absent = append(absent, key.Name())
		}
	}
	fmt.Fprintf(&page, "\nNeither served nor advertised, including those that only Kafka's own nodes exchange: %s.\n", strings.Join(absent, ", "))
	page.WriteString("\n## Features\n\n| Feature | Finalized level |\n|---|--:|\n")
	for _, f := range features(metadata.NewestLevel) {
		fmt.Fprintf(&page, "| `%s` | %d |\n", f.name, f.newest)
	}
	return page.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package settings

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/reference/settings.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference/settings.md"
	introduction, err := os.ReadFile("testdata/introduction.md")
	if err != nil {
		t.Fatal(err)
	}
	want := "<!-- Generated from internal/settings by `make docs`. -->\n" + string(introduction) + referenceTables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("docs/reference/settings.md is stale: run make docs (read error: %v)", err)
	}
}

type page struct{ strings.Builder }

func (p *page) table(heading string, columns ...string) {
	fmt.Fprintf(p, "\n%s\n\n", heading)
	p.line(columns...)
	p.line(slices.Repeat([]string{"---"}, len(columns))...)
}

func (p *page) line(cells ...string) {
	fmt.Fprintf(p, "| %s |\n", strings.Join(cells, " | "))
}

func referenceTables() string {
	var p page
	p.WriteString("\n## Broker settings\n")
	for _, section := range new(Server).sections() {
		p.table("### "+section.title, "Key", "Default", "Values", "At run time", "Meaning")
		for _, row := range section.rows {
			changes := map[scope]string{clusterWide: "cluster", perBroker: "cluster, broker"}[row.scope]
			p.line(code(row.key), code(row.def), row.value.accepts, changes, row.meaning())
		}
	}
	p.table("### Other Kafka settings with no effect", "Keys", "Reason")
	for _, f := range unusedFamilies() {
		p.line(code(f.example), f.reason)
	}
	p.overridable("## Topic settings", new(Topic).table())
	p.overridable("## Group settings", groupTable(new(Server).groupKinds()))
	return p.String()
}

func (p *page) overridable(heading string, rows []setting) {
	p.table(heading, "Key", "Default", "Values", "Default from", "Meaning")
	for _, row := range rows {
		var sources []string
		for _, source := range row.inherits {
			sources = append(sources, code(source.key))
		}
		p.line(code(row.key), code(row.def), row.value.accepts, strings.Join(sources, ", "), row.meaning())
	}
}

func code(text string) string {
	if text == "" || text == unset {
		return ""
	}
	return "`" + text + "`"
}

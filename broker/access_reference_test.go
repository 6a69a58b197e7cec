package broker

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAuthorizationReferenceIsCurrent(t *testing.T) {
	const path = "../docs/operate/authorization.md"
	const marker = "<!-- What follows is generated from the API table by `make docs`. -->\n"
	page, err := os.ReadFile(path)
	must(t, err)
	prose, _, _ := strings.Cut(string(page), marker)
	var rows strings.Builder
	table := new(Broker).table()
	slices.SortFunc(table, func(a, b route) int { return strings.Compare(a.key.Name(), b.key.Name()) })
	for _, r := range table {
		fmt.Fprintf(&rows, "| %s | %s | %s |\n", r.key.Name(), describeNeed(r.need), r.need.remark)
	}
	want := prose + marker + "\n| API | Needs | Note |\n|---|---|---|\n" + rows.String()
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Error("docs/operate/authorization.md is stale: run make docs")
	}
}

func describeNeed(n need) string {
	var parts []string
	for _, r := range n.rights {
		var operation strings.Builder
		for word := range strings.SplitSeq(r.operation().String(), "_") {
			operation.WriteString(word[:1] + strings.ToLower(word[1:]))
		}
		parts = append(parts, operation.String()+" on the "+strings.ToLower(strings.ReplaceAll(r.resource().String(), "_", " ")))
	}
	switch {
	case n.beforeAuthentication:
		return "Nothing, not even a login"
	case len(parts) == 0:
		return "No right"
	}
	return strings.Join(parts, ", ")
}

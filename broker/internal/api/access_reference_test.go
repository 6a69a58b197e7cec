package api

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAuthorizationReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/operate/authorization.md"
	const marker = "<!-- What follows is generated from the API table by `make docs`. -->\n"
	page, err := os.ReadFile(path)
	must(t, err)
	prose, _, _ := strings.Cut(string(page), marker)
	var rows strings.Builder
	table := Routes()
	slices.SortFunc(table, func(a, b Route) int { return strings.Compare(a.Key.Name(), b.Key.Name()) })
	for _, r := range table {
		fmt.Fprintf(&rows, "| %s | %s | %s |\n", r.Key.Name(), describeNeed(r.Need), r.Need.Remark)
	}
	want := prose + marker + "\n| API | Needs | Note |\n|---|---|---|\n" + rows.String()
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Error("docs/operate/authorization.md is stale: run make docs")
	}
}

func describeNeed(n Need) string {
	var parts []string
	for _, r := range n.Rights {
		var operation strings.Builder
		for word := range strings.SplitSeq(r.Operation().String(), "_") {
			operation.WriteString(word[:1] + strings.ToLower(word[1:]))
		}
		parts = append(parts, operation.String()+" on the "+strings.ToLower(strings.ReplaceAll(r.Resource().String(), "_", " ")))
	}
	switch {
	case n.BeforeAuthentication:
		return "Nothing, not even a login"
	case len(parts) == 0:
		return "No right"
	}
	return strings.Join(parts, ", ")
}

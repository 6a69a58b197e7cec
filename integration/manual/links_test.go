// Package manual checks the repository's Markdown files.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fenced        = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan      = regexp.MustCompile("`[^`\n]*`")
	link          = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading       = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	notInAnAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestRelativeLinksResolve(t *testing.T) {
	files := os.DirFS("../..")
	pages := pagesIn(t, files)
	if !slices.Contains(pages, "README.md") {
		t.Fatalf("the README is not among the pages found: %v", pages)
	}
	for _, page := range pages {
		for _, target := range brokenLinks(t, files, page) {
			t.Errorf("%s links to %s, which does not exist", page, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"a/from.md": {Data: []byte("# Top\n[1](#top) [2](../to.md#what-acksall-means) [3](https://example.com/x) `[4](code)`\n" +
			"[5](to.md) [6](#what-acksall-means) [7](../to.md#a-comment) [8](../to.md#twice-1) [9](../to.md#twice-2)\n")},
		"to.md": {Data: []byte("## What `acks=all` means\n```sh\n# A comment\n```\n## Twice\n## Twice\n")},
	}
	want := []string{"to.md", "#what-acksall-means", "../to.md#a-comment", "../to.md#twice-2"}
	if got := brokenLinks(t, files, "a/from.md"); !slices.Equal(got, want) {
		t.Errorf("broken links: got %v, want %v", got, want)
	}
}

// pagesIn leaves out what is built or fetched, and the fragments in testdata, whose links start from the page that they join.
func pagesIn(t *testing.T, files fs.FS) (pages []string) {
	t.Helper()
	skipped := []string{".git", ".cache", ".venv", "bin", "dist", "node_modules", "target", "testdata"}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			pages = append(pages, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, files, page), ""), -1) {
		if strings.Contains(match[1], ":") {
			continue
		}
		file, anchor, hasAnchor := strings.Cut(match[1], "#")
		target := page
		if file != "" {
			target = path.Join(path.Dir(page), file)
		}
		_, err := fs.Stat(files, target)
		if err != nil || hasAnchor && !slices.Contains(anchors(prose(t, files, target)), anchor) {
			broken = append(broken, match[1])
		}
	}
	return broken
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, files fs.FS, page string) string {
	t.Helper()
	content, err := fs.ReadFile(files, page)
	if err != nil {
		t.Fatal(err)
	}
	return fenced.ReplaceAllString(string(content), "")
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if n := seen[name]; n > 0 {
			names = append(names, fmt.Sprintf("%s-%d", name, n))
		} else {
			names = append(names, name)
		}
		seen[name]++
	}
	return names
}

//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sazava/integration/internal/cluster"
)

// The pages start a broker with this command, at this address. The test starts
// its own on a free port instead.
const (
	pageStartCommand = "make run\n"
	pageAddress      = "localhost:9092"
)

// Each page is followed as a reader follows it, in an empty directory.
func TestQuickStarts(t *testing.T) {
	for _, language := range []string{"java", "python", "node", "go"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			page := string(must(os.ReadFile("../../docs/use/quickstart-" + language + ".md"))(t))
			// The empty value restores the default, which the reader's broker has.
			broker := cluster.Run(t, cluster.Config{Settings: []string{"group.initial.rebalance.delay.ms="}})
			followPage(t, codeBlocks(page), broker.Bootstrap())
		})
	}
}

// A codeBlock is a fenced block of a page, with the prose that leads to it.
type codeBlock struct {
	prose, language, text string
}

var (
	proseAndBlock = regexp.MustCompile("(?ms)(.*?)^```(\\w*)\n(.*?)^```$")
	saveAs        = regexp.MustCompile("Save this as `([\\w.]+)`:\\s*$")
)

func codeBlocks(page string) []codeBlock {
	var blocks []codeBlock
	for _, match := range proseAndBlock.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, codeBlock{prose: match[1], language: match[2], text: match[3]})
	}
	return blocks
}

// followPage saves each block that follows "Save this as `name`:", runs each line
// of an sh block, and requires a text block to be what the last command printed.
// Any other block fails the test, so that a page holds no code that is not run.
func followPage(t *testing.T, blocks []codeBlock, address string) {
	if len(blocks) == 0 || blocks[0].text != pageStartCommand || blocks[len(blocks)-1].language != "text" {
		t.Fatalf("the page must begin with %q and end with an output", pageStartCommand)
	}
	// A program with any other address would reach a broker that is not the test's.
	if !slices.ContainsFunc(blocks, func(b codeBlock) bool { return strings.Contains(b.text, `"`+pageAddress+`"`) }) {
		t.Fatalf("the page's program must connect to %q", pageAddress)
	}
	dir := t.TempDir()
	var printed string
	for _, block := range blocks[1:] {
		switch name := saveAs.FindStringSubmatch(block.prose); {
		case name != nil:
			text := strings.ReplaceAll(block.text, pageAddress, address)
			succeed(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(text), 0o600))
		case block.language == "sh":
			for _, line := range lines(block.text) {
				printed = shellLine(t, dir, line).run()
			}
		case block.language == "text":
			equal(t, "the output", printed, block.text)
		default:
			t.Fatalf("this block is not a file, commands or an output:\n%s", block.text)
		}
	}
}

// shellLine replaces the shell with the program, so that a timeout kills the program.
func shellLine(t *testing.T, dir, line string) *command {
	return &command{t: t, program: "sh", args: []string{"-c", "exec " + line}, shown: []string{line}, workDir: dir}
}

package javaregex

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestWholeMatchesAreJavas(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{`a|ab`, "ab", "abc"},
		{`(?!tmp-).*`, "orders", "tmp-1"},
		{`.*(?<!-dlq)`, "orders", "orders-dlq"},
		{`(?=.*\d)\w+`, "v1", "v1\n"},
		{`(?<side>\w+)-\k<side>`, "a-a", "a-b"},
		{`(\w)\1`, "aa", "ab"},
		{`a++b|(?>x*)x`, "aab", "xx"},
		{`\p{Alpha}+[\p{Digit}_]\P{Upper}`, "ab_c", "ab1C"},
		{`(?!x)\p{Lower}\Q.[`, "a.[", "ab["},
		{`[[:alpha:]][^[]`, "ab", "a["},
		{`[a-z&&[^b]]+`, "ac", "ab"},
		{`[a-d[m-p]]{2}`, "an", "a]"},
		{`[^a[b]]`, "c", "b"},
		{`[^a-z&&[^b]]`, "b", "a"},
		{`[a-z&&def&&[^e]x]`, "f", "e"},
		{`(?i)[\w&&[^b]]`, "A", "B"},
		{`[[a]\p{Digit}^]+\p{Upper}`, "a1^Z", "bZ"},
		{`[a-c-[b]]+`, "b-", "d"},
		{`.(?<![a-z&&[^b]])`, "b", "a"},
		{`[]\p{Digit}][^]&]\Q-&&\E`, "]a-&&", "1&-&&"},
	} {
		p, err := CompileWhole(c.pattern)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		for text, want := range map[string]bool{c.yes: true, c.no: false} {
			if got, err := p.Match(text); got != want || err != nil {
				t.Errorf("%s on %q: %t, %v", c.pattern, text, got, err)
			}
		}
	}
	for _, bad := range []string{`(`, `a)|(b`, `(?!a))|((b)`, `[a-z&&`, `[z-a[b]]`} {
		if _, err := CompileWhole(bad); err == nil {
			t.Errorf("%s was taken", bad)
		}
	}
}

func TestGroupsAreNumberedFromTheLeft(t *testing.T) {
	for _, pattern := range []string{`(?<first>a)(b)`, `(?!x)(?<first>a)(b)`} {
		p, _ := CompileWhole(pattern)
		if groups, err := p.Groups("ab"); groups["1"] != "a" || groups["first"] != "a" || groups["2"] != "b" || err != nil {
			t.Errorf("%s: %q, %v", pattern, groups, err)
		}
	}
}

func TestSplit(t *testing.T) {
	for pattern, want := range map[string][]string{`,\s*`: {"ž", "b", "c"}, `(?<=ž),\s*`: {"ž", "b,c"}, `(?=[žc])`: {"ž, b,", "c"}} {
		p, _ := Compile(pattern)
		if got, err := p.Split("ž, b,c"); !slices.Equal(got, want) || err != nil {
			t.Errorf("%s: %q, %v", pattern, got, err)
		}
	}
}

func TestBacktrackingGivesUp(t *testing.T) {
	p, _ := CompileWhole(`(?!x)(a|aa|\w\w\w)+\1\d`)
	if matches, err := p.Match(strings.Repeat("a", 200) + "-1"); matches || !errors.Is(err, ErrTooSlow) {
		t.Errorf("%t, %v", matches, err)
	}
}

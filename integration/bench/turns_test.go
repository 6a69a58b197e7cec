package main

import (
	"errors"
	"testing"
)

func TestContendersAlternateUntilOneFails(t *testing.T) {
	var order string
	broke := errors.New("broke")
	work := func(name string, rounds int, outcome error) func(func() bool) error {
		return func(pass func() bool) error {
			defer func() { order += "." }()
			for i := 0; i < rounds && (i == 0 || pass()); i++ {
				order += name
			}
			return outcome
		}
	}
	if err := takeTurns([]func(func() bool) error{work("a", 2, nil), work("b", 4, nil)}); err != nil || order != "aba.bbb." {
		t.Errorf("ran %s: %v", order, err)
	}
	order = ""
	if err := takeTurns([]func(func() bool) error{work("a", 9, nil), work("b", 2, broke)}); !errors.Is(err, broke) || order != "abab.." {
		t.Errorf("ran %s: %v", order, err)
	}
}

package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sazava/internal/script"
	"sazava/internal/security/acl"
	"sazava/registry/internal/state"
)

// rights are spelt as WRITE:orders. With none, all is allowed.
type rights []string

func (r rights) Has(right acl.Right, name string) bool {
	return len(r) == 0 || slices.Contains(r, right.Operation().String()+":"+name)
}

func (r rights) Check(right acl.Right, name string) error {
	if !r.Has(right, name) {
		return errors.New("denied")
	}
	return nil
}

// A rig replays the compacted log before each call, so every answer also holds after a restart.
type rig struct {
	log    []state.Record
	rights rights
}

func (r *rig) load(compacted bool) *state.State {
	s := state.New()
	for i, record := range r.log {
		if !compacted || record.Value != nil && !slices.ContainsFunc(r.log[i+1:], func(later state.Record) bool { return string(later.Key) == string(record.Key) }) {
			_ = s.Replay(record) // Some scripts plant bad ones.
		}
	}
	return s
}

func (r *rig) call(t rapid.TB, method, target, body string) string {
	var answers [2]string
	var outcome Outcome
	for i := range answers {
		request, err := Route(method, target, []byte(body))
		if err == nil {
			outcome, err = request.Run(context.Background(), r.load(i == 0), r.rights)
		}
		if answers[i] = string(outcome.Body); err != nil {
			refusal, _ := errors.AsType[*state.Error](err)
			answers[i] = fmt.Sprint("error ", refusal.Code, " ", refusal.Message)
		}
	}
	if answers[0] != answers[1] {
		t.Fatalf("%s %s gives %s, and after compaction %s", method, target, answers[1], answers[0])
	}
	r.log = append(r.log, outcome.Records...)
	return answers[1]
}

var guid = regexp.MustCompile(`"guid":"[^"]*",`)

// A body may be "TYPE [{more fields}] text". Output has ' for \", no GUIDs and no messages, unless the command ends in "!".
func TestScripts(t *testing.T) {
	script.Run(t, "testdata/*.txt", func(t *testing.T) script.Harness {
		r := new(rig)
		return func(command string, args []string) (lines []string) {
			switch command {
			case "as":
				r.rights = args
				return nil
			case "stored":
				r.log = append(r.log, state.Record{Key: []byte(args[0])})
				if len(args) > 1 {
					r.log[len(r.log)-1].Value = []byte(strings.ReplaceAll(strings.Join(args[1:], " "), "'", `\"`))
				}
				return nil
			case "last":
				last := r.log[len(r.log)-1]
				return []string{strings.TrimSpace(string(last.Key) + " " + strings.ReplaceAll(string(last.Value), `\"`, "'"))}
			}
			method, verbose := strings.CutSuffix(command, "!")
			answer := strings.ReplaceAll(r.call(t, method, args[0], bodyOf(args[1:])), `\"`, "'")
			if !verbose && strings.HasPrefix(answer, "error") {
				answer = strings.Join(strings.Fields(answer)[:2], " ")
			} else if !verbose {
				answer = guid.ReplaceAllString(answer, "")
			}
			return []string{answer}
		}
	})
}

func bodyOf(words []string) string {
	if len(words) == 0 || strings.HasPrefix(words[0], "{") {
		return strings.Join(words, " ")
	}
	more, text := "", words[1:]
	if rest, ok := strings.CutPrefix(text[0], "+"); ok {
		more, text = rest+",", text[1:]
	}
	quoted, _ := json.Marshal(strings.Join(text, " "))
	return fmt.Sprintf(`{"schemaType":%q,%s"schema":%s}`, words[0], more, quoted)
}

func TestNoIDIsGivenToTwoSchemasWhateverIsDeletedAndCompacted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, texts := new(rig), map[int]string{}
		r.call(t, "PUT", "/config", `{"compatibility":"NONE"}`)
		for range 25 {
			subject := "/subjects/" + rapid.SampledFrom([]string{"a", "b"}).Draw(t, "subject")
			switch target := rapid.SampledFrom([]string{"", "/versions/1", "/versions/2", "/versions/latest", "new", "new", "import"}).Draw(t, "target"); target {
			case "new":
				var got struct {
					ID     int
					Schema string
				}
				text := rapid.SampledFrom([]string{`"int"`, `"long"`, `"string"`}).Draw(t, "schema")
				if answer := r.call(t, "POST", subject+"/versions", bodyOf([]string{"AVRO", text})); json.Unmarshal([]byte(answer), &got) != nil || got.Schema != text {
					t.Fatalf("registering %s gives %s", text, answer)
				} else if earlier, used := texts[got.ID]; used && earlier != text {
					t.Fatalf("the id %d was %s, and is now %s", got.ID, earlier, text)
				}
				texts[got.ID] = text
			case "import":
				r.call(t, "PUT", "/mode", `{"mode":"IMPORT"}`)
				r.call(t, "DELETE", "/mode", "")
			default:
				r.call(t, "DELETE", fmt.Sprint(subject, target, "?permanent=", rapid.Bool().Draw(t, "permanent")), "")
			}
			r.call(t, "GET", "/schemas?deleted=true", "")
		}
	})
}

func TestAListOfSchemasIsBoundedHoweverManySubjectsShareOne(t *testing.T) {
	s, text := state.New(), strings.Repeat("x", 1<<20)
	for n := range 65 {
		key, value := fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":"s%d","version":1,"magic":1}`, n), fmt.Appendf(nil, `{"id":1,"schema":"%s"}`, text)
		if err := s.Replay(state.Record{Key: key, Value: value}); err != nil {
			t.Fatal(err)
		}
	}
	list := func(target string) (Outcome, error) {
		request, _ := Route("GET", target, nil)
		return request.Run(t.Context(), s, rights{})
	}
	if _, err := list("/schemas"); err == nil || !strings.Contains(err.Error(), "limit=63") {
		t.Errorf("got %v", err)
	}
	if got, err := list("/schemas?offset=63&limit=63"); len(got.Body)>>20 != 2 {
		t.Errorf("got %d bytes, %v", len(got.Body), err)
	}
}

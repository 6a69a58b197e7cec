package schemas

import (
	"cmp"
	"fmt"
)

// A version is as the API shows it.
type version struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
	ID      int    `json:"id"`
	Text    string `json:"schema"`
}

// A ledger holds what the registry has said. The zero ledger is ready.
type ledger struct {
	acknowledged []version
	texts        map[int]string
	broken       error
}

func (l *ledger) breach(format string, args ...any) {
	l.broken = cmp.Or(l.broken, fmt.Errorf(format, args...))
}

func (l *ledger) see(v version) {
	if l.texts == nil {
		l.texts = map[int]string{}
	}
	if earlier, used := l.texts[v.ID]; used && earlier != v.Text {
		l.breach("the id %d was given to both %s and %s", v.ID, earlier, v.Text)
	}
	l.texts[v.ID] = v.Text
}

func (l *ledger) acknowledge(v version) {
	l.see(v)
	l.acknowledged = append(l.acknowledged, v)
}

func (l *ledger) audit(served []version) {
	there := map[version]bool{}
	for _, v := range served {
		l.see(v)
		there[v] = true
	}
	for _, v := range l.acknowledged {
		if !there[v] && v.Subject != doomed {
			l.breach("%+v was acknowledged, and is lost", v)
		}
	}
}

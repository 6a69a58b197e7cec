package console

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// idleConsole has no cluster.
func idleConsole(t *testing.T) (c *Console, logIn func(user string) string) {
	c = New(Options{Seed: "broker:9092", Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }})
	t.Cleanup(c.Close)
	return c, func(user string) string {
		s, err := c.open(user)
		if err != nil {
			t.Fatal(err)
		}
		return c.sessions.add(s)
	}
}

func TestSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, logIn := idleConsole(t)
		idle, busy := logIn("idle"), logIn("busy")
		if _, err := c.sessions.anonymous(func() (*session, error) { return c.open("") }); err != nil {
			t.Fatal(err)
		}
		const pause = loginIdleMax - time.Minute
		for age := pause; age < loginLifeMax+pause; age += pause {
			time.Sleep(pause)
			if alive := c.sessions.use(busy) != nil; alive != (age < loginLifeMax) {
				t.Errorf("after %v in use, alive is %t", age, alive)
			}
			if c.sessions.use(anonymousToken) != nil || age > loginIdleMax && c.sessions.use(idle) != nil {
				t.Errorf("an idle session lasted %v", age)
			}
		}
	})
}

func TestOneUsersLoginsPushNobodyElseOut(t *testing.T) {
	c, logIn := idleConsole(t)
	first := logIn("alice")
	for range 2 * sessionsMax {
		logIn("bob")
	}
	if c.sessions.use(first) == nil || len(c.sessions.byToken) != sessionsMax {
		t.Errorf("%d sessions, and alice has %v", len(c.sessions.byToken), c.sessions.use(first))
	}
}

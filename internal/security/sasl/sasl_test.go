package sasl

import (
	"crypto/pbkdf2"
	"crypto/subtle"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
	"time"
)

type oneUser struct{ name, stored string }

func (oneUser) Secret() string { return "secret" }

func (u oneUser) Credential(user string, _ Hash) string {
	return map[string]string{u.name: u.stored}[user]
}

// logIn is a client that sends what nonce makes of the server's.
func logIn(t *testing.T, m Mechanism, user, password string, nonce func(string) string) (first, final Step) {
	t.Helper()
	const hash = Hash(ScramSHA256)
	exchange, bare := m.Start(), "n="+user+",r=client"
	first = exchange.Next(t.Context(), []byte("n,,"+bare), time.Time{})
	fields := strings.Split(string(first.Challenge), ",")
	salt, _ := base64.StdEncoding.DecodeString(fields[1][2:])
	salted, _ := pbkdf2.Key(hash.start, password, salt, IterationsMin, hash.Size())
	reply, proof := "c=biws,r="+nonce(fields[0][2:]), hash.sign(salted, "Client Key")
	subtle.XORBytes(proof, proof, hash.sign(hash.sum(proof), bare+","+string(first.Challenge)+","+reply))
	return first, exchange.Next(t.Context(), []byte(reply+",p="+base64.StdEncoding.EncodeToString(proof)), time.Time{})
}

func scramFor(t *testing.T, user string) Mechanism {
	credential, err := Hash(ScramSHA256).FromPassword("pencil")
	if err != nil {
		t.Fatal(err)
	}
	return NewScram(ScramSHA256, oneUser{user, credential.Encode()})
}

func asSent(nonce string) string { return nonce }

func TestScramNonces(t *testing.T) {
	m := scramFor(t, "a=b,c")
	for prefix, want := range map[string]string{"": "a=b,c", "client": "a=b,c", "other": ""} {
		if _, final := logIn(t, m, "a=3Db=2Cc", "pencil", func(nonce string) string { return prefix + nonce }); final.User != want {
			t.Errorf("with %q before the nonce: got %+v", prefix, final)
		}
	}
	if _, final := logIn(t, m, "a=3Db=2Cc", "pencil", func(string) string { return "client" }); final.Refusal == nil {
		t.Error("a proof that could be replayed was taken")
	}
}

func TestScramDoesNotRevealWhoExists(t *testing.T) {
	m, form := scramFor(t, "alice"), regexp.MustCompile(`^r=client\w{26},s=(.*),i=4096$`)
	try := func(user string) (salt, refusal string) {
		first, final := logIn(t, m, user, "wrong", asSent)
		decoded, _ := base64.StdEncoding.DecodeString(form.ReplaceAllString(string(first.Challenge), "$1"))
		if !regexp.MustCompile(`^[0-9a-z]{20,26}$`).Match(decoded) || final.Refusal == nil {
			t.Fatalf("%s: got %q and %+v", user, first.Challenge, final)
		}
		return string(decoded), final.Refusal.Public
	}
	_, known := try("alice")
	salt, unknown := try("nobody")
	again, _ := try("nobody")
	other, _ := try("someone")
	if known != unknown || salt != again || salt == other {
		t.Errorf("got the refusals %q and %q, and the salts %s, %s and %s", known, unknown, salt, again, other)
	}
}

func TestPlain(t *testing.T) {
	m := NewPlain(map[string]string{"alice": "pencil", "empty": ""})
	for message, want := range map[string]string{
		"|alice|pencil": "alice", "alice|alice|pencil": "alice",
		"root|alice|pencil": "", "|alice|pencil|": "", "|alice|pen": "", "|nobody|pencil": "", "|empty|": "", "": "",
	} {
		step := m.Start().Next(t.Context(), []byte(strings.ReplaceAll(message, "|", "\x00")), time.Time{})
		if step.User != want || (step.Refusal == nil) == (want == "") {
			t.Errorf("%q: got %+v", message, step)
		}
	}
}

package security

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"sazava/internal/security/jaas"
	"sazava/internal/security/principal"
	"sazava/internal/security/sasl"
)

type everyUser string

func (u everyUser) Credential(string, sasl.Hash) string { return string(u) }
func (everyUser) Secret() string                        { return "secret" }

// FuzzAuthentication gives two texts to every parser of settings and of SASL
// messages. Nobody may log in without the password, which no seed holds.
func FuzzAuthentication(f *testing.F) {
	for _, seed := range [][2]string{
		{jaas.Plain + ` required username=a user_b="c\"d" /* e */ f='g';`, "KafkaServer { M required a=b; // c\n };"},
		{`RULE:^CN=(.*?),OU=(?<u>.*)$/$1\/${u}/L, DEFAULT`, "CN=a,OU=b"},
		{"\x00alice\x00wrong", "alice\x00alice\x00wrong"},
		{"n,a=al=2Cice,n=al=2Cice,r=nonce,x=y", "c=biws,r=nonce,p=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="},
		{"n,,n=alice,r=nonce", "c=biws,r=NONCE,p=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="},
		{"n,a=alice,\x01host=h\x01auth=Bearer a.b.c\x01port=1\x01\x01", "\x01"},
	} {
		f.Add(seed[0], seed[1])
	}
	const password = "f1b7c2d94e0a4c55a3de68b1"
	credential, err := sasl.Hash(sasl.ScramSHA256).FromPassword(password)
	if err != nil {
		f.Fatal(err)
	}
	mechanisms := []sasl.Mechanism{
		sasl.NewPlain(map[string]string{"alice": password}),
		sasl.NewScram(sasl.ScramSHA256, everyUser(credential.Encode())),
		sasl.NewScram(sasl.ScramSHA512, everyUser("")),
		sasl.TokenCheck(func(context.Context, string, time.Time) (string, time.Time, error) {
			return "", time.Time{}, errors.New("unsigned")
		}),
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if modules, err := jaas.Parse(first); err != nil && modules != nil {
			t.Error("a JAAS text that was refused has modules")
		}
		if sections, err := jaas.ParseFile(second); err != nil && sections != nil {
			t.Error("a JAAS file that was refused has sections")
		}
		if rules, err := principal.ParseRules(first); err == nil {
			_, _ = rules.Apply(second) // it must only return
		}
		for _, mechanism := range mechanisms {
			exchange := mechanism.Start()
			step := exchange.Next(t.Context(), []byte(first), time.Time{})
			if step.Refusal == nil && step.User == "" {
				nonce, _, _ := strings.Cut(string(step.Challenge[2:]), ",")
				step = exchange.Next(t.Context(), []byte(strings.Replace(second, "NONCE", nonce, 1)), time.Time{})
			}
			if step.Refusal == nil || step.User != "" {
				t.Errorf("%T was not refused: %+v", mechanism, step)
			}
		}
	})
}

package principal

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"
)

func TestRules(t *testing.T) {
	rules, err := ParseRules(`RULE:^CN=(.*?),OU=Service,.*$/$1/ ,
		RULE:CN=(.*?),OU=(.*?)/$1x@$2/L,RULE:CN=a\/b,O=(?<org>.*)/\$${org}\//U, RULE:CN=part/whole/,DEFAULT`)
	if err != nil {
		t.Fatal(err)
	}
	for subject, want := range map[string]string{
		"CN=Billing,OU=Service,O=Shop": "Billing",
		"CN=Ann,OU=Staff":              "annx@staff",
		"CN=a/b,O=shop":                "$SHOP/",
		"CN=partner":                   "CN=partner",
	} {
		if got, err := rules.Apply(subject); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", subject, got, err, want)
		}
	}
	if got, err := rules[:1].Apply("CN=other"); err == nil {
		t.Errorf("with no rule that matches: got %q", got)
	}
	for _, bad := range []string{"RULE:a/b", "RULE:(/b/", "RULE:a)|(b/c/", "RULE:a/b/X", "DEFAULTS", "RULE:[a&&b/b/"} {
		if _, err := ParseRules(bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestARuleMayLookAround(t *testing.T) {
	rules, err := ParseRules(`RULE:CN=(?!admin)(?<name>\w+),OU=(\w+)/${name}\$$2/,DEFAULT`)
	if err != nil {
		t.Fatal(err)
	}
	for subject, want := range map[string]string{"CN=alice,OU=ops": "alice$ops", "CN=admin,OU=ops": "CN=admin,OU=ops"} {
		if got, err := rules.Apply(subject); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", subject, got, err, want)
		}
	}
}

func TestSubjectIsSpeltAsInJava(t *testing.T) {
	one := func(value any, oid ...int) pkix.RelativeDistinguishedNameSET {
		return pkix.RelativeDistinguishedNameSET{{Type: oid, Value: value}}
	}
	raw, err := asn1.Marshal(pkix.RDNSequence{
		one("com", 0, 9, 2342, 19200300, 100, 1, 25),
		one(" Žluť, a=b #1 ", 2, 5, 4, 3),
		one("Shop", 2, 5, 4, 10),
		one(asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte("a@b")}, 1, 2, 840, 113549, 1, 9, 1),
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = `1.2.840.113549.1.9.1=#1603614062,O=Shop,CN=\ Žluť\, a\=b \#1\ ,DC=com`
	if got, err := Subject(&x509.Certificate{RawSubject: raw}); got != want || err != nil {
		t.Fatalf("got %s, %v", got, err)
	}
}

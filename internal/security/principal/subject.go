package principal

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is named for encoding/asn1, which reads such a slice as a SET.
type attributeSET []attribute

// Subject spells the certificate's subject as RFC 2253 does. Go's own String
// puts the attributes in an order of its own, and lacks DC and UID.
func Subject(certificate *x509.Certificate) (string, error) {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(certificate.RawSubject, &sets); err != nil {
		return "", fmt.Errorf("reading the certificate's subject: %w", err)
	}
	var names []string
	for _, set := range slices.Backward(sets) {
		var parts []string
		for _, a := range set {
			parts = append(parts, a.String())
		}
		names = append(names, strings.Join(parts, "+"))
	}
	return strings.Join(names, ","), nil
}

func (a attribute) String() string {
	keyword, known := map[string]string{
		"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
		"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
	}[a.Type.String()]
	if !known {
		return a.Type.String() + "=#" + hex.EncodeToString(a.Value.FullBytes)
	}
	var text string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil {
		return keyword + "=#" + hex.EncodeToString(a.Value.FullBytes)
	}
	return keyword + "=" + escape(text)
}

func escape(text string) string {
	const blanks = " \r"
	first, last := len(text)-len(strings.TrimLeft(text, blanks)), len(strings.TrimRight(text, blanks))
	var escaped strings.Builder
	for i, r := range text {
		switch {
		case r == 0:
			escaped.WriteString(`\00`)
			continue
		case i < first, i >= last, strings.ContainsRune(`,=+<>#;"\`, r):
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

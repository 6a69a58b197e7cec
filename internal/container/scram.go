package container

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

// parseUsers reads credentials such as SCRAM-SHA-256=[name=alice,password=secret]. name is for those that have none.
func parseUsers(name string, specs ...string) (settings.Credentials, error) {
	users, syntax := settings.Credentials{}, regexp.MustCompile(`(?s)^([\w-]+)=\[(.*)\]$`)
	for _, spec := range specs {
		parts := syntax.FindStringSubmatch(strings.TrimSpace(spec))
		if parts == nil || !slices.Contains(sasl.Hashes(), sasl.Hash(parts[1])) {
			return nil, errors.New("a user is given as SCRAM-SHA-256=[name=alice,password=secret], or the same with SCRAM-SHA-512")
		}
		fields := map[string]string{}
		for field := range strings.SplitSeq(parts[2], ",") {
			key, text, _ := strings.Cut(field, "=")
			if key = strings.TrimSpace(key); !slices.Contains([]string{"name", "password", "iterations", "salt", "saltedpassword"}, key) {
				return nil, errors.New("a user's fields are name, password, iterations, salt and saltedpassword, and none can hold a comma")
			}
			if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
				text = text[1 : len(text)-1]
			}
			fields[key] = text
		}
		user, hash := cmp.Or(fields["name"], name), sasl.Hash(parts[1])
		if user == "" {
			return nil, errors.New("a user has no name")
		}
		credential, err := credentialOf(hash, fields)
		if err != nil {
			return nil, fmt.Errorf("the user %q: %w", user, err)
		}
		if users[user] == nil {
			users[user] = map[sasl.Hash]sasl.Credential{}
		}
		users[user][hash] = credential
	}
	return users, nil
}

func credentialOf(hash sasl.Hash, fields map[string]string) (sasl.Credential, error) {
	iterations, err := strconv.ParseInt(cmp.Or(fields["iterations"], strconv.Itoa(sasl.IterationsMin)), 10, 32)
	if err != nil || iterations < sasl.IterationsMin || iterations > sasl.IterationsMax {
		return sasl.Credential{}, fmt.Errorf("iterations must be from %d to %d", sasl.IterationsMin, sasl.IterationsMax)
	}
	salt, errSalt := base64.StdEncoding.DecodeString(fields["salt"])
	salted, errSalted := base64.StdEncoding.DecodeString(fields["saltedpassword"])
	switch {
	case errSalt != nil || errSalted != nil:
		return sasl.Credential{}, errors.New("salt and saltedpassword are in base64")
	case (fields["password"] == "") == (len(salted) == 0):
		return sasl.Credential{}, errors.New("give either password or saltedpassword")
	case len(salted) == 0:
		return hash.Salt(fields["password"], salt, int32(iterations))
	case len(salt) == 0:
		return sasl.Credential{}, errors.New("saltedpassword needs its salt")
	}
	return hash.FromSalted(salted, salt, int32(iterations)), nil
}

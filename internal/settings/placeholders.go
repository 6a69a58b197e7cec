package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// placeholder matches Kafka's ${provider:key} and ${provider:path:key}.
var placeholder = regexp.MustCompile(`\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}`)

// Fill replaces the placeholders in a broker's settings by what its config
// providers give. It takes the providers' own settings out, so a second call changes nothing.
func Fill(given map[string]string, environ []string) (err error) {
	p, table, written := newProviders(given, environ), new(Server).table(), maps.Clone(given)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		text := written[key]
		if len(p.byName) == 0 || !strings.Contains(text, "${") || slices.Contains(p.keys, key) {
			continue
		}
		filled, fault := p.fill(key, text)
		row, known := findAny(table, key)
		if fault == nil {
			given[key] = filled
		}
		if fault == nil && known {
			fault = checkFilled(row, text, filled)
		}
		if known && !row.noEffect {
			err = errors.Join(err, fault)
		} else if known && fault != nil {
			delete(given, key)
		}
	}
	// A variable such as KAFKA_STORE_PASSWORD that a provider has read is not meant as a setting.
	for key, text := range FromEnviron(p.variables) {
		if _, known := findAny(table, key); !known && written[key] == text {
			delete(given, key)
		}
	}
	for _, key := range append(p.keys, providersKey) {
		delete(given, key)
	}
	return err
}

// FillClient is Fill for the properties of a client.
func FillClient(given map[string]string, environ []string) error {
	p := newProviders(given, environ)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(p.byName) == 0 || slices.Contains(p.keys, key) {
			continue
		}
		filled, err := p.fill(key, given[key])
		if err != nil {
			return err
		}
		given[key] = filled
	}
	return nil
}

// fill makes one pass, as Kafka does: what a provider gives is not searched for placeholders.
func (p *providers) fill(key, text string) (string, error) {
	listsUsers := strings.HasSuffix(key, "sasl.plain.users") || strings.HasSuffix(key, "sasl.scram.users")
	var filled strings.Builder
	end := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		before, parts := text[:at[0]], placeholder.FindStringSubmatch(text[at[0]:at[1]])
		get, ok := p.byName[parts[1]]
		if !ok { // the name is not quoted, since it may be a piece of a password
			return "", fmt.Errorf("%q has a placeholder for a provider that is not in config.providers", key)
		}
		provided, err := get(parts[2], parts[3])
		if err != nil {
			return "", fmt.Errorf("%q has a placeholder that the provider %q cannot fill in: %w", key, parts[1], err)
		}
		// A comma in one user's password must not begin another user.
		if listsUsers && strings.LastIndex(before, "=") > strings.LastIndex(before, ",") {
			provided = strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(provided)
		}
		filled.WriteString(before[end:])
		filled.WriteString(provided)
		end = at[1]
	}
	return filled.String() + text[end:], nil
}

// checkFilled does not repeat the value: a slip can put a secret into any setting.
func checkFilled(row setting, text, filled string) error {
	if !row.value.set(filled) {
		return fmt.Errorf("%s must be %s, and is not once its placeholders are filled in", row.key, row.value.accepts)
	}
	if !slices.Contains([]string{"log.dirs", "log.dir", "metadata.log.dir"}, row.key) {
		return nil
	}
	if strings.Contains(filled, "${") || strings.TrimSpace(filled) == "" {
		return fmt.Errorf("%s names no directory once its placeholders are filled in: each must be ${provider:key} or ${provider:path:key}, and give a value", row.key)
	}
	for _, literal := range items(text) {
		for _, mark := range []string{"meta.properties", "__metadata"} {
			if _, err := os.Stat(filepath.Join(literal, mark)); err == nil && placeholder.MatchString(literal) {
				return fmt.Errorf("there is data in a folder whose very name is %q: move it to where %s points once that is filled in", literal, row.key)
			}
		}
	}
	return nil
}

// checkUnfilled refuses a placeholder that no provider has filled in. A secret may
// have one among its characters, but not be one: whoever has seen the template would know it.
func checkUnfilled(given map[string]string) error {
	table, asPassword := new(Server).table(), regexp.MustCompile(`(^|=)\s*\$\{[^}]*\}\s*(,|$)`)
	ownPasswords := []string{"sasl.plain.users", "sasl.scram.users", "sasl.inter.broker.password"}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		text := strings.TrimSpace(given[key])
		found := placeholder.FindString(text)
		if row, known := findAny(table, key); found != "" && known && !row.noEffect && (!row.sensitive || found == text) {
			return fmt.Errorf("%q has a placeholder that nothing fills in: name its provider in config.providers, and give that a class", key)
		}
		if slices.ContainsFunc(ownPasswords, func(own string) bool { return strings.HasSuffix(key, own) }) && asPassword.MatchString(text) {
			return fmt.Errorf("%q has a ${placeholder} for a password, which none of config.providers fills in", key)
		}
	}
	return nil
}

// findAny also finds a key that has a prefix.
func findAny(table []setting, key string) (setting, bool) {
	if row, ok := find(table, key); ok {
		return row, true
	}
	row, _, ok := findScoped(key)
	return row, ok
}

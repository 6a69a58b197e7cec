package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"sazava/internal/javaregex"
)

const (
	providersKey  = "config.providers"
	kafkaProvider = "org.apache.kafka.common.config.provider."
	// providedBytesMax bounds a file that a provider reads.
	providedBytesMax = 1 << 20
)

// A provider is one of Kafka's config providers. Its errors hold nothing that it has read.
type provider func(path, key string) (string, error)

// providers are those that config.providers names.
type providers struct {
	// byName has one that only fails for a provider that cannot be used, which matters only if a setting needs it.
	byName map[string]provider
	// keys are the settings that describe them.
	keys []string
	// variables are those that they have read, as NAME=value.
	variables []string
}

func newProviders(given map[string]string, environ []string) *providers {
	p := &providers{byName: map[string]provider{}}
	for _, name := range items(given[providersKey]) {
		prefix := providersKey + "." + name + "."
		option := func(suffix string) string {
			for _, key := range slices.Sorted(maps.Keys(given)) {
				// A variable's name keeps neither the case nor the separators of a provider's.
				if scopeOf(key) == scopeOf(prefix+suffix) {
					p.keys = append(p.keys, key)
					return strings.TrimSpace(given[key])
				}
			}
			return ""
		}
		switch class := option("class"); class {
		case kafkaProvider + "EnvVarConfigProvider":
			p.byName[name] = p.fromEnvironment(environ, option("param.allowlist.pattern"))
		case kafkaProvider + "FileConfigProvider":
			p.byName[name] = allowedPaths(items(option("param.allowed.paths"))).property
		case kafkaProvider + "DirectoryConfigProvider":
			p.byName[name] = allowedPaths(items(option("param.allowed.paths"))).file
		default:
			p.byName[name] = func(_, _ string) (string, error) {
				return "", fmt.Errorf("%sclass is %q, but must be %sEnvVarConfigProvider, FileConfigProvider or DirectoryConfigProvider: Sazava cannot load Java code",
					prefix, class, kafkaProvider)
			}
		}
	}
	return p
}

func (p *providers) fromEnvironment(environ []string, allowlist string) provider {
	return func(path, name string) (string, error) {
		allowed, err := javaregex.CompileWhole(allowlist)
		matches := allowlist == ""
		if err == nil && !matches {
			matches, err = allowed.Match(name)
		}
		switch {
		case path != "":
			return "", errors.New("a variable takes neither a path nor a default: write ${provider:NAME}")
		case err != nil:
			return "", fmt.Errorf("the provider's allowlist.pattern cannot be used: %w", err)
		case !matches:
			return "", fmt.Errorf("the provider's allowlist.pattern does not match the variable %q", name)
		}
		for _, variable := range slices.Backward(environ) {
			if found, text, _ := strings.Cut(variable, "="); found == name {
				p.variables = append(p.variables, variable)
				return text, nil
			}
		}
		return "", fmt.Errorf("the variable %q is not set", name)
	}
}

// allowedPaths are the files and directories that a provider may read. With none it may read all.
type allowedPaths []string

// property is FileConfigProvider: one value of a properties file.
func (a allowedPaths) property(path, key string) (string, error) {
	if path == "" {
		return "", errors.New("it names no file: write ${provider:file:key}")
	}
	raw, err := a.read(path)
	if err != nil {
		return "", err
	}
	all, err := ParseFile(path, raw)
	if err != nil { // it may quote a line
		return "", fmt.Errorf("%q is not a properties file in UTF-8: check its encoding, and that each backslash is doubled", path)
	}
	text, ok := all[key]
	if !ok {
		return "", fmt.Errorf("%q has no key %q", path, key)
	}
	return text, nil
}

// file is DirectoryConfigProvider: a whole file, without the line end that editors add.
func (a allowedPaths) file(directory, name string) (string, error) {
	if directory == "" || name != filepath.Base(name) {
		return "", errors.New("it must name a directory, and a file right in it: write ${provider:directory:file}")
	}
	path := directory + string(filepath.Separator) + name
	raw, err := a.read(path)
	if err != nil {
		return "", err
	}
	text, err := decodeText(raw)
	if err != nil || bytes.ContainsAny(text, string(utf8.RuneError)+"\x00") {
		return "", fmt.Errorf("%q is not text: save it as UTF-8", path)
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}

func (a allowedPaths) read(path string) ([]byte, error) {
	if err := a.check(path); err != nil {
		return nil, err
	}
	// Opening a pipe could wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, providedBytesMax+1))
	if len(raw) > providedBytesMax {
		return nil, fmt.Errorf("%q has over %d bytes", path, providedBytesMax)
	}
	return raw, err
}

// check goes by where links lead, so that neither a link nor ".." gets out.
func (a allowedPaths) check(path string) error {
	if len(a) == 0 {
		return nil
	}
	target, err := realPath(path)
	if err != nil {
		return err
	}
	inside := false
	for _, allowed := range a {
		root, err := realPath(allowed)
		if err != nil || !filepath.IsAbs(allowed) {
			return fmt.Errorf("the provider's allowed.paths has %q, which is not the absolute path of something that exists", allowed)
		}
		below, err := filepath.Rel(root, target)
		inside = inside || err == nil && filepath.IsLocal(below)
	}
	if !inside {
		return fmt.Errorf("%q is outside the provider's allowed.paths", target)
	}
	return nil
}

func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		workDir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = workDir + string(filepath.Separator) + path // Join would take ".." before the links
	}
	return filepath.EvalSymlinks(path)
}

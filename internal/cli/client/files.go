package client

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Unmarked reads UTF-8, or what a byte order mark says, and drops that mark.
func Unmarked(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// ReadFile returns the text of a file that a user saved.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(Unmarked(file))
}

// ReadJSON decodes such a file.
func ReadJSON[T any](path string, into *T) error {
	text, err := ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s is not the JSON that is expected: %w", path, err)
	}
	return nil
}

package tier

import (
	"context"
	"errors"
	"io"
	"iter"
)

var (
	// ErrMissing is an object that the store should have and has not.
	ErrMissing = errors.New("missing from the object store")
	// ErrDamaged is an object that is not what was written.
	ErrDamaged = errors.New("damaged in the object store")
	// ErrRefused is an answer that only other settings can change, such as a wrong bucket or key.
	ErrRefused = errors.New("refused by the object store")
)

// A Bucket holds objects. Every call ends within a bounded time of the store's last sign of life.
type Bucket interface {
	// Put stores all of body or nothing. After an error the object may still appear.
	Put(ctx context.Context, key string, body *io.SectionReader, md5 []byte) error
	// Get returns size bytes from a position on, or the whole object if size is 0.
	Get(ctx context.Context, key string, position, size int64) (io.ReadCloser, error)
	// List yields, in order, the objects whose keys have the prefix and sort after the given one. It ends after an error.
	List(ctx context.Context, prefix, after string) iter.Seq2[Object, error]
	// Folders returns the keys that have the prefix, each cut after the next slash.
	Folders(ctx context.Context, prefix string) ([]string, error)
	Copy(ctx context.Context, from, to string) error
	// Delete passes over objects that do not exist.
	Delete(ctx context.Context, keys []string) error
}

// An Object is a line of a listing.
type Object struct {
	Key  string
	Size int64
}

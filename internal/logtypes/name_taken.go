package logtypes

import (
	"fmt"

	"sazava/internal/metadata"
)

// A NameTakenError refuses a log whose folder, on a disk that ignores case, would be another log's.
type NameTakenError struct {
	Directory       string
	Newcomer, Owner metadata.TopicPartition
}

func (e *NameTakenError) Error() string {
	return fmt.Sprintf("the disk of %q ignores case, so %s cannot have a folder beside that of %s", e.Directory, e.Newcomer, e.Owner)
}

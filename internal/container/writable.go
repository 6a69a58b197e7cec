package container

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// CheckWritable names the user to run as, if no log directory is this one's to
// write: a directory of the host belongs to the user of the image it was made for.
func CheckWritable(given map[string]string) (err error) {
	const mayWriteAndEnter = 3
	for dir := range strings.SplitSeq(cmp.Or(given["log.dirs"], given["log.dir"]), ",") {
		dir = filepath.Clean(strings.TrimSpace(dir))
		var stat syscall.Stat_t
		for syscall.Stat(dir, &stat) != nil && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if syscall.Access(dir, mayWriteAndEnter) != syscall.EACCES || int(stat.Uid) == os.Getuid() {
			return nil // other trouble is for the broker to report
		}
		err = fmt.Errorf("user %d may not write to %q, which belongs to user %d: add `user: \"%[3]d\"` to the service, or give the directory to user %[1]d",
			os.Getuid(), dir, stat.Uid)
	}
	return err
}

package vfs

import "syscall"

// IsLinked reports whether an open file has more than one name.
func IsLinked(file File) (bool, error) {
	fd, ok := file.Descriptor()
	if !ok {
		return false, nil
	}
	var info syscall.Stat_t
	err := uninterrupted(func() error { return syscall.Fstat(fd, &info) })
	return info.Nlink > 1, err
}

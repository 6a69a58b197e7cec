package storage

// FailedDirs returns each failed directory's path with its cause. It never waits for a disk.
func (s *Store) FailedDirs() (failed []string) {
	for _, d := range s.dirs {
		if err := d.Err(); err != nil {
			failed = append(failed, d.Path()+": "+err.Error())
		}
	}
	return failed
}

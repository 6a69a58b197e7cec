package simulation

import "time"

// A simulated log has one disk, and no bad batches.

func (*log) Disk() string                   { return "" }
func (*log) Damaged() bool                  { return false }
func (*log) Suspect(int64)                  {}
func (*log) Mend() error                    { return nil }
func (*log) Salvage(int32, time.Time) error { return nil }

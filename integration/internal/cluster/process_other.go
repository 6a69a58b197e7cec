//go:build !linux

package cluster

import "syscall"

// Only Linux can promise it.
func dieWithParent() *syscall.SysProcAttr { return nil }

//go:build !linux

package main

import "errors"

func cpuNanoseconds(int) (int64, error) { return 0, errors.ErrUnsupported }
func dropFromCache(string) error        { return errors.ErrUnsupported }

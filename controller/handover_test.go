package controller

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHandoverGoesOnForAsLongAsPartitionsMove(t *testing.T) {
	for name, c := range map[string]struct {
		stuckAt int
		takes   time.Duration
	}{
		"to the end":        {0, 20 * time.Second},
		"until it is stuck": {6, 8*time.Second + handoverPatience},
		"with no quorum":    {10, handoverPatience},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				left := func() int { return max(10-int(time.Since(began)/(2*time.Second)), c.stuckAt) }
				err := whileFalling(t.Context(), left, func(ctx context.Context) error {
					for left() > 0 && ctx.Err() == nil {
						time.Sleep(time.Millisecond)
					}
					return ctx.Err()
				})
				if took := time.Since(began).Truncate(time.Second); took != c.takes || (err == nil) != (c.stuckAt == 0) {
					t.Errorf("it ended after %v with %v", took, err)
				}
			})
		})
	}
}

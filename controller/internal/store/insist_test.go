package store

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"sazava/internal/wake"
)

func TestInsist(t *testing.T) {
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for name, test := range map[string]struct {
		run  func(ctx context.Context, n int32) error
		want error
		took time.Duration
	}{
		"a lost call is overtaken": {func(ctx context.Context, n int32) error {
			if n == 1 {
				return hang(ctx)
			}
			return nil
		}, nil, Urgent.least},
		"a slow call is not given up": {func(ctx context.Context, _ int32) error {
			_ = wake.Sleep(ctx, time.Second)
			return ctx.Err()
		}, nil, time.Second},
		"a failed call is repeated promptly": {func(_ context.Context, n int32) error {
			if n == 1 {
				return rpctypes.ErrTimeoutDueToLeaderFail
			}
			return nil
		}, nil, afterError.least},
		"a refusal is final":  {func(context.Context, int32) error { return rpctypes.ErrNoSpace }, rpctypes.ErrNoSpace, 0},
		"the context ends it": {func(ctx context.Context, _ int32) error { return hang(ctx) }, context.DeadlineExceeded, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var runs atomic.Int32
			began := time.Now()
			_, err := RetryHedged(ctx, Urgent, func(ctx context.Context) (bool, error) { return true, test.run(ctx, runs.Add(1)) })
			if !errors.Is(err, test.want) || time.Since(began) != test.took {
				t.Errorf("%s: got %v after %v", name, err, time.Since(began))
			}
		})
	}
}

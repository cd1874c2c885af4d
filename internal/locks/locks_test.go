package locks

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestLocksExcludeByHostAndKey(t *testing.T) {
	held := lockKey{host: "a", name: "base"}
	for name, tc := range map[string]struct {
		first, second int64
		key           lockKey
		want          bool
	}{
		"two readers":            {shared, shared, held, true},
		"a writer after readers": {shared, exclusive, held, false},
		"a reader after writers": {exclusive, shared, held, false},
		"another host":           {exclusive, exclusive, lockKey{host: "b", name: "base"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var ls Table
				unlock, err := ls.acquire(t.Context(), held, tc.first)
				if err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				unlockSecond, err := ls.acquire(ctx, tc.key, tc.second)
				if (err == nil) != tc.want {
					t.Errorf("the second got %v", err)
				}
				if err == nil {
					unlockSecond()
				}
				unlock()
				unlock()
				if len(ls.held) != 0 {
					t.Errorf("still held: %v", ls.held)
				}
			})
		})
	}
}

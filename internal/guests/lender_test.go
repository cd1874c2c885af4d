package guests

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type fakeConn struct {
	life  context.Context
	close func()
	inUse atomic.Bool
}

func (c *fakeConn) Context() context.Context { return c.life }

func TestHowManyConnectionsQueriesOpen(t *testing.T) {
	const queries = 4
	for name, c := range map[string]struct {
		routine, closes bool
		answerAfter     time.Duration
		want            int32
	}{
		"a batch of polls shares one":        {routine: true, answerAfter: 100 * time.Millisecond, want: 1},
		"guests that wait get one each":      {answerAfter: 100 * time.Millisecond, want: queries},
		"polls do not wait for a hung agent": {routine: true, answerAfter: time.Minute, want: queries},
		"a closed one is not lent again":     {routine: true, closes: true, answerAfter: 100 * time.Millisecond, want: 2 * queries},
	} {
		synctest.Test(t, func(t *testing.T) {
			var opened atomic.Int32
			l := newLender(queries, func() (*fakeConn, error) {
				opened.Add(1)
				life, end := context.WithCancel(t.Context())
				return &fakeConn{life: life, close: end}, nil
			})
			query := func(conn *fakeConn) error {
				if conn.inUse.Swap(true) || conn.life.Err() != nil {
					t.Errorf("%s: a query got a connection that is in use or closed", name)
				}
				defer conn.inUse.Store(false)
				if time.Sleep(c.answerAfter); c.closes {
					conn.close()
				}
				return nil
			}
			for range 2 {
				var batch sync.WaitGroup
				for range queries {
					batch.Go(func() { _ = l.lend(c.routine, query) })
				}
				batch.Wait()
			}
			if got := opened.Load(); got != c.want {
				t.Errorf("%s: two batches opened %d, want %d", name, got, c.want)
			}
		})
	}
}

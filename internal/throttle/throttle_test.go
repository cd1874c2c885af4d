package throttle

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPlaceIsFreedOnceByLeavingOrByStayingTooLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := New()
		places := cap(throttle.places)
		leaves := make([]func(), places)
		for i := range leaves {
			leaves[i] = throttle.Enter()
		}
		var entered atomic.Int64
		for range 2 * places {
			go func() {
				throttle.Enter()
				entered.Add(1)
			}()
		}
		want := func(when string, count int) {
			t.Helper()
			if synctest.Wait(); entered.Load() != int64(count) {
				t.Errorf("%s, %d more have entered, want %d", when, entered.Load(), count)
			}
		}

		want("while all places are taken", 0)
		leaves[0]()
		want("after one has left", 1)
		time.Sleep(longestStay)
		want("after all have stayed too long", 1+places)
		leaves[1]()
		want("after one has left that had lost its place", 1+places)
		time.Sleep(longestStay)
		want("in the end", 2*places)
	})
}

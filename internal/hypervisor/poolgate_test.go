package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

func TestWhichCallsAboutPoolsAreSent(t *testing.T) {
	const sent, waits = "sent", "waits"
	reading, changing := &poolTurn{pool: "nfs"}, &poolTurn{pool: "nfs", mutating: true}
	overdue := func(pool string) *poolTurn { return &poolTurn{pool: pool, overdue: true} }
	busy, spare := &poolTurn{pool: "busy"}, &poolTurn{pool: "busy", spare: true}
	var manyOverdue []*poolTurn
	for i := range maxPoolCalls {
		manyOverdue = append(manyOverdue, overdue(fmt.Sprint("nfs", i)))
	}
	for name, c := range map[string]struct {
		sent []*poolTurn
		call poolTurn
		want string
	}{
		"a read behind a read":                  {[]*poolTurn{reading}, poolTurn{pool: "nfs"}, waits},
		"a read of the pool that answered last": {[]*poolTurn{busy}, poolTurn{pool: "busy"}, sent},
		"a read with no spare left":             {append(slices.Repeat([]*poolTurn{spare}, maxSpareReads), busy), poolTurn{pool: "busy"}, waits},
		"a second change of that pool":          {[]*poolTurn{{pool: "busy", mutating: true}}, poolTurn{pool: "busy", mutating: true}, waits},
		"another pool beside spare reads":       {append(slices.Repeat([]*poolTurn{spare}, maxSpareReads), manyOverdue[1:]...), poolTurn{pool: "dir"}, sent},
		"a read beside a change":                {[]*poolTurn{changing}, poolTurn{pool: "nfs"}, sent},
		"a change behind a change":              {[]*poolTurn{changing}, poolTurn{pool: "nfs", mutating: true}, waits},
		"a change of a stuck pool":              {[]*poolTurn{overdue("nfs")}, poolTurn{pool: "nfs", mutating: true}, "blames nfs"},
		"another pool beside a stuck one":       {[]*poolTurn{overdue("nfs")}, poolTurn{pool: "dir"}, sent},
		"all pools beside a stuck one":          {[]*poolTurn{overdue(everyPool), overdue("nfs")}, poolTurn{pool: everyPool}, "blames nfs"},
		"all pools behind an overdue list":      {[]*poolTurn{overdue(everyPool)}, poolTurn{pool: everyPool}, "blames "},
		"one pool beside an overdue list":       {[]*poolTurn{overdue(everyPool)}, poolTurn{pool: "dir"}, sent},
		"at the limit, with one that may end":   {append([]*poolTurn{reading}, manyOverdue[1:]...), poolTurn{pool: "dir"}, waits},
		"at the limit, with all overdue":        {manyOverdue, poolTurn{pool: "dir"}, "blames nfs0"},
	} {
		c.call.admitted = make(chan error, 1)
		(&poolGate{sent: slices.Clone(c.sent), waiting: []*poolTurn{&c.call}, answering: "busy"}).admit()
		got := waits
		if len(c.call.admitted) > 0 {
			got = sent
			if stuck, ok := errors.AsType[*PoolStuckError](<-c.call.admitted); ok {
				got = "blames " + stuck.Pool
			}
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestAnOverdueCallFailsThoseBehindItAndItsAnswerIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gates poolGates
		var events []Event
		life, end := context.WithCancel(t.Context())
		notify := func(e Event) { events = append(events, e) }
		gate := gates.join(life, "host", notify)
		byAnotherConfig := &Conn{caches: &caches{pools: gates.join(life, "host", notify)}}

		first, _ := gate.enter(life, "nfs", "First", false)
		behind := make(chan error)
		go func() {
			_, err := byAnotherConfig.pools.enter(life, "nfs", "Second", false)
			behind <- err
		}()
		synctest.Wait()
		gate.markOverdue(first)
		if own, other, stuck := <-first.stuck, <-behind, byAnotherConfig.StuckPools(); !IsPoolStuck(own) || !IsPoolStuck(other) || !slices.Equal(stuck, []string{"nfs"}) {
			t.Errorf("the call got %v and the next %v, and the stuck pools are %q", own, other, stuck)
		}

		gate.leave(first)
		gate.leave(first)
		if _, err := gate.enter(life, "nfs", "Third", false); err != nil {
			t.Errorf("after the answer: %v", err)
		}
		if want := slices.Repeat([]Event{{Host: "host", Kind: KindPool, Name: "nfs"}}, 2); !slices.Equal(events, want) {
			t.Errorf("events are %v, want %v", events, want)
		}
		end()
		if synctest.Wait(); len(gates.gates) > 0 {
			t.Error("the gate outlives its connections")
		}
	})
}

//go:build e2e

package faults

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var (
	faultCount = flag.Int("faults", 12, "how many faults TestRandomFaults causes")
	seed       = flag.Uint64("seed", 1, "the seed of TestRandomFaults; 0 picks one")
)

const (
	changesPerFault = 2
	faultsPerCheck  = 50
	// mostCallsBetween lets the provider keep up on average, so that faults meet settled machines as well as new ones.
	mostCallsBetween = 16
	// lull is how long a fault waits for the call that it was to strike at. The provider may have nothing to do.
	lull = 500 * time.Millisecond
)

var faultKinds = []struct {
	name  string
	cause func(*testing.T, *harness.Env)
}{
	{"kill the provider", func(t *testing.T, _ *harness.Env) { harness.KillProvider(t) }},
	{"restart libvirtd", func(_ *testing.T, e *harness.Env) {
		e.Run(layout.Lab, "stop", host.DaemonService)
		e.StartDaemon()
	}},
	{"cut the connection", func(*testing.T, *harness.Env) {}},
}

var moments = map[verdict]string{pass: "during", loseCall: "before", loseReply: "after"}

func TestRandomFaultsLoseAndDoubleNothing(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	e, p := behindProxy(t, harness.HostOptions{})
	w := newWorld(t, e, random)
	struck := 0

	for n := 1; n <= *faultCount; n++ {
		fault, moment, skip := faultKinds[random.IntN(len(faultKinds))], verdict(random.IntN(len(moments))), random.IntN(mostCallsBetween)
		target := ambush(p, moment, skip)
		for range changesPerFault {
			w.change()
		}
		call := target()
		p.waitForDaemon(e)
		if call != "" {
			struck++
		}
		t.Logf("fault %d: %s %s %q", n, fault.name, moments[moment], call)
		fault.cause(t, e)
		p.cut()
		harness.StartProvider(t)
		waitReconnected(e, p)
		w.markFinishedVolumes()
		if n%faultsPerCheck == 0 || n == *faultCount {
			w.verify()
		}
	}

	t.Logf("%d of %d faults struck at a mutating call", struck, *faultCount)
	if struck == 0 {
		t.Error("no fault met the provider at work")
	}
	e.Remove(e.Resources()...)
	wantEmpty(t, e, w.everyPool...)
}

// ambush lets some mutating calls pass and deals with the next. The function that it returns waits for that, and names the call.
func ambush(p *proxy, moment verdict, skip int) func() string {
	calls := make(chan string, skip+1)
	seen := 0
	p.setJudge(func(f frame) verdict {
		if f.mutation() == "" || seen > skip {
			return pass
		}
		seen++
		if calls <- f.mutation(); seen <= skip {
			return pass
		}
		return moment
	})
	return func() (call string) {
		for range skip + 1 {
			select {
			case call = <-calls:
			case <-time.After(lull):
				return ""
			}
		}
		return call
	}
}

//go:build e2e

package faults

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// A shuttle moves a counting guest back and forth between two hosts, each behind a proxy.
type shuttle struct {
	*harness.Rack
	t       *testing.T
	guest   *harness.Writer
	proxies map[*harness.Member]*proxy
	// from is where the guest is between moves.
	from, to *harness.Member
}

// newShuttle gives the guest an overlay that is copied, and a disk in the pool that pick chooses.
func newShuttle(t *testing.T, dataPool func(*harness.Rack) *v1alpha1.Pool) *shuttle {
	t.Helper()
	r := harness.NewRack(t, harness.HostOptions{}, harness.HostOptions{})
	s := &shuttle{Rack: r, t: t, proxies: map[*harness.Member]*proxy{}, from: r.Members[0], to: r.Members[1]}
	for _, m := range r.Members {
		p := newProxy(t, m.Host)
		s.proxies[m] = p
		r.Configure(m, func(c *v1alpha1.ClusterProviderConfigSpec) { c.URI = p.uri })
		r.WaitReady(m.Config)
		t.Cleanup(func() {
			r.Configure(m, func(c *v1alpha1.ClusterProviderConfigSpec) { c.URI = m.URI() })
			p.cut()
		})
	}
	s.guest = r.Writer("web", s.from, r.Local)
	s.guest.Data.Spec.ForProvider.PoolRef = harness.Ref(dataPool(r))
	s.guest.Start()
	return s
}

func local(r *harness.Rack) *v1alpha1.Pool  { return r.Local }
func shared(r *harness.Rack) *v1alpha1.Pool { return r.Shared }

// A step is a mutating call of a move. A record's write is named by the stage that it writes.
type step struct {
	name string
	// onSource is false for the destination, and nth counts the earlier calls that were alike.
	onSource bool
	nth      int
}

func stepName(f frame) string {
	name := f.mutation()
	for _, stage := range []string{"Leaving", "Arriving", "Committing", "Committed", "Arrived"} {
		if text := string(f.arguments()); name == "SecretDefineXML" && strings.Contains(text, stage) {
			if strings.Contains(text, "passage") {
				return "mark " + stage
			}
			return "record " + stage
		}
	}
	return name
}

// begin asks for a move, and has decide judge each of its steps. After a verdict other than pass, no further change gets through.
func (s *shuttle) begin(decide func(step) verdict) {
	var mu sync.Mutex
	seen, sealed := map[step]int{}, false
	for m, p := range s.proxies {
		onSource := m == s.from
		p.setJudge(func(f frame) verdict {
			mu.Lock()
			defer mu.Unlock()
			kind := step{name: stepName(f), onSource: onSource}
			switch {
			case kind.name == "":
				return pass
			case sealed:
				return loseCall
			}
			this := kind
			this.nth, seen[kind] = seen[kind], seen[kind]+1
			decided := decide(this)
			sealed = decided != pass
			return decided
		})
	}
	s.Pin(s.guest.Domain, s.to)
}

// steps makes a move that nothing disturbs, and gives its steps.
func (s *shuttle) steps() (steps []step) {
	s.begin(func(next step) verdict {
		steps = append(steps, next)
		return pass
	})
	s.arrive()
	for _, p := range s.proxies {
		p.setJudge(nil)
	}
	return steps
}

// stopAt begins a move, and returns once it stands still before or after a step.
func (s *shuttle) stopAt(target step, moment verdict) {
	s.t.Helper()
	s.t.Logf("%s %+v", moments[moment], target)
	caught := make(chan struct{})
	s.begin(func(next step) verdict {
		if next != target {
			return pass
		}
		close(caught)
		return moment
	})
	s.Eventually(func() error {
		select {
		case <-caught:
			return nil
		default:
			return fmt.Errorf("the move has not come to %+v", target)
		}
	})
	for _, p := range s.proxies {
		p.waitForDaemon(s.Env)
	}
}

func (s *shuttle) cut() {
	for _, p := range s.proxies {
		p.cut()
	}
}

// running names the hosts on which the guest runs. It fails if both do.
func (s *shuttle) running() (hosts []*harness.Member) {
	s.t.Helper()
	// The destination is asked first: a guest that is seen on both was then running on the source after it had run there.
	for _, m := range []*harness.Member{s.to, s.from} {
		if state, _ := m.TryVirsh("domstate", s.guest.Name); state == "running" {
			hosts = append(hosts, m)
		}
	}
	if len(hosts) > 1 {
		s.t.Fatal("the guest runs on both hosts")
	}
	return hosts
}

// arrive waits until the move has been made, however often it had to begin, and checks what the guest has acknowledged.
func (s *shuttle) arrive() {
	s.t.Helper()
	s.Eventually(func() error {
		s.running()
		if s.Get(s.guest.Domain); s.guest.GetHost() != s.to.Name {
			return fmt.Errorf("the guest is on %s: %+v", s.guest.GetHost(), s.guest.GetCondition(v1alpha1.TypeMoving))
		}
		return nil
	})
	s.WantOnlyOn(s.guest.Domain, s.to, s.guest.Root, s.guest.Data)
	if s.guest.Spec.ForProvider.PowerState != v1alpha1.PowerStopped {
		s.guest.Check()
	}
	s.from, s.to = s.to, s.from
}

// A moveFault strikes while a move stands still. Connections are cut after it.
type moveFault struct {
	name string
	// reboots says that the guest may lose its run.
	reboots bool
	cause   func(*shuttle)
}

func killDaemon(m *harness.Member) {
	m.KillDaemon()
	m.StartDaemon()
}

// rebootAlone reboots a host with autostart while the provider is down, so that nothing but the hosts' own state keeps a second copy from starting.
func (s *shuttle) rebootAlone(m *harness.Member) {
	harness.KillProvider(s.t)
	s.cut()
	if len(s.running()) > 0 {
		s.guest.Note()
	}
	m.Reboot(true)
}

// loseStatus leaves the resources as a cluster that is rebuilt from git has them.
func (s *shuttle) loseStatus() {
	harness.KillProvider(s.t)
	for _, r := range []client.Object{s.guest.Domain, s.guest.Root, s.guest.Data} {
		harness.Must(s.t, s.Client.Status().Patch(s.t.Context(), r, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/status", "value": {}}]`))))
	}
}

var (
	loseCluster  = moveFault{"lose all status", false, (*shuttle).loseStatus}
	killMover    = moveFault{"kill the provider", false, func(s *shuttle) { harness.KillProvider(s.t) }}
	cutBoth      = moveFault{"cut both connections", false, func(*shuttle) {}}
	killSource   = moveFault{"kill the source's libvirtd", false, func(s *shuttle) { killDaemon(s.from) }}
	killTarget   = moveFault{"kill the destination's libvirtd", false, func(s *shuttle) { killDaemon(s.to) }}
	rebootSource = moveFault{"reboot the source", true, func(s *shuttle) { s.rebootAlone(s.from) }}
	rebootTarget = moveFault{"reboot the destination", true, func(s *shuttle) { s.rebootAlone(s.to) }}
)

func (s *shuttle) suffer(fault moveFault, target step, moment verdict) {
	s.t.Helper()
	runs, boot := s.guest.Spec.ForProvider.PowerState != v1alpha1.PowerStopped, ""
	if runs {
		boot = s.guest.BootID()
	}
	s.t.Log(fault.name)
	s.stopAt(target, moment)
	fault.cause(s)
	s.running()
	s.cut()
	harness.StartProvider(s.t)
	s.arrive()
	if runs && !fault.reboots && s.guest.BootID() != boot {
		s.t.Fatal("the guest has booted again")
	}
}

func (s *shuttle) setPower(power v1alpha1.PowerState) {
	s.Update(s.guest.Domain, func() { s.guest.Spec.ForProvider.PowerState = power })
	s.WaitReady(s.guest.Domain)
}

//go:build e2e

package faults

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func blankVolumes(e *harness.Env, prefix string, n int) []harness.Managed {
	pool := e.SharedPool()
	volumes := make([]harness.Managed, n)
	for i := range volumes {
		volumes[i] = e.Volume(fmt.Sprint(prefix, i), v1alpha1.VolumeParameters{Pool: pool, Format: "raw", Capacity: harness.Quantity("1Mi")})
	}
	return volumes
}

func TestAStalledHostHoldsUpNoOther(t *testing.T) {
	stalled, p := behindProxy(t, harness.HostOptions{})
	healthy := harness.New(t)
	// No call times out here, so whatever waited behind the stalled host would wait for good.
	harness.RestartProviderWith(t, "--call-timeout=1h", "--max-reconcile-rate=1")
	first := blankVolumes(stalled, "first", 1)
	stalled.Create(objects(first)...)
	stalled.Eventually(allReady(stalled, first...))

	p.stall()
	// They outnumber the controller's workers.
	waiting := blankVolumes(stalled, "waiting", 40)
	stalled.Create(objects(waiting)...)
	others := blankVolumes(healthy, "other", 3)
	healthy.Create(objects(others)...)
	healthy.Eventually(allReady(healthy, others...))
	healthy.Remove(objects(others)...)

	p.cut()
	stalled.Eventually(allReady(stalled, waiting...))
}

func TestOneNamespacesStallingConfigsHoldUpNoOther(t *testing.T) {
	tenant, other := harness.New(t), harness.New(t)
	harness.RestartProviderWith(t, "--call-timeout=1h", "--max-reconcile-rate=1")
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer silent.Close()
	var dialed atomic.Int32
	go func() {
		for conn, err := silent.Accept(); err == nil; conn, err = silent.Accept() {
			defer conn.Close()
			dialed.Add(1)
		}
	}()

	// They outnumber the controller's workers.
	const configs = 40
	for i, volume := range blankVolumes(tenant, "stalled", configs) {
		config := &v1alpha1.ProviderConfig{ObjectMeta: tenant.Meta(fmt.Sprint("config", i))}
		config.Spec.URI = "qemu+tcp://" + silent.Addr().String() + "/system"
		stalled, _ := volume.(*v1alpha1.Volume)
		stalled.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "ProviderConfig", Name: config.Name}
		tenant.Create(config, stalled)
	}
	tenant.Eventually(func() error {
		busy := harness.ReadMetrics(t).Sum("controller_runtime_active_workers", "controller=managed/volume")
		if dialed.Load() < configs || busy < 4 {
			return fmt.Errorf("%d configs have dialed, and %v workers wait for them", dialed.Load(), busy)
		}
		return nil
	})
	healthy := blankVolumes(other, "healthy", 1)
	other.Create(objects(healthy)...)
	other.Eventually(allReady(other, healthy...))
}

func TestDropsAndStallsEndInTimeoutsAndLeaveNothingBehind(t *testing.T) {
	e, p := behindProxy(t, harness.HostOptions{})
	config, pool := configOf(e), e.Pool("pool")
	resources := append(blankVolumes(e, "volume", 10), pool)
	e.Create(objects(resources)...)
	e.Eventually(allReady(e, resources...))
	harness.RestartProviderWith(t, "--call-timeout=2s")
	// Polls are an hour apart, so only an event, or a look after reconnecting, brings the pool back.
	stopPool := func() { e.Virsh("pool-destroy", pool.Name) }
	waitRestarted := func() {
		e.Eventually(func() error { return harness.Contains(e.Virsh("pool-info", pool.Name), "running") })
		e.WaitReady(config)
		e.Eventually(allReady(e, resources...))
	}
	goroutines := func() int { return int(harness.ReadMetrics(t).Sum("go_goroutines")) }
	dropAndStall := func() {
		waitRestarted()
		p.cut()
		stopPool()
		waitRestarted()

		p.stall()
		stopPool()
		e.Kubectl("annotate", "volumes", "--all", "--overwrite", "look="+pool.ResourceVersion)
		for _, resource := range resources {
			e.WaitReason(resource, v1alpha1.ReasonHostUnreachable, "answer")
		}
		p.cut()
		waitRestarted()
		stopPool()
		waitRestarted()
	}

	// The first round also lets the provider finish starting its workers.
	dropAndStall()
	atFirst := goroutines()
	dropAndStall()
	dropAndStall()
	e.Eventually(func() error {
		// One left per call would be 20 more.
		const slack, perLink = 5, 2
		// Three are shared. Each of the two pools may have had a read and a change at once, beside one list of pools and four spare reads.
		const mostLinks = 12
		if now, links := goroutines(), p.openLinks(); now > atFirst+slack+perLink*(links-3) || links > mostLinks {
			return fmt.Errorf("%d goroutines and %d connections, where there were %d and at most %d", now, links, atFirst, mostLinks)
		}
		return nil
	})
}

func TestFrozenGuestsDelayNothingElseOnTheirHost(t *testing.T) {
	t.Parallel()
	e, p := behindProxy(t, harness.HostOptions{Bridge: true})
	// On a host bridge only the agent knows the address, so the provider has to ask it.
	guests := make([]*v1alpha1.Domain, 6)
	for i := range guests {
		root := e.Overlay(fmt.Sprint("root", i))
		e.Create(root)
		guests[i] = e.Guest(fmt.Sprint("guest", i), root)
		guests[i].Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", Bridge: host.BridgeName}}
	}
	for few := range slices.Chunk(guests, 3) {
		e.Boot(few...)
	}
	// An agent that froze between the provider's ping and its query would hold that query, and libvirt would let no other through.
	p.setJudge(func(f frame) verdict {
		if f.Program != remoteProgram || f.Procedure == procDomainInterfaceAddresses {
			return loseCall
		}
		return pass
	})
	addresses := map[string]string{}
	for _, guest := range guests {
		addresses[guest.Name] = guest.Status.AtProvider.IP
		// The agent may stop before it answers, so the loop below is what tells that this worked.
		_, _ = e.TryVirsh("qemu-agent-command", "--timeout", "30", guest.Name,
			`{"execute": "guest-exec", "arguments": {"path": "/bin/sh", "arg": ["-c", "sleep 1; kill -STOP $PPID"]}}`)
	}
	for _, guest := range guests {
		e.Eventually(func() error {
			_, err := e.TryVirsh("qemu-agent-command", "--timeout", "1", guest.Name, `{"execute":"guest-ping"}`)
			return harness.Contains(fmt.Sprint(err), "not responding")
		})
	}

	var asked atomic.Int32
	p.setJudge(func(f frame) verdict {
		const fromAgent = 1
		if arguments := f.arguments(); f.Procedure == procDomainInterfaceAddresses && arguments[len(arguments)-5] == fromAgent {
			asked.Or(1 << slices.IndexFunc(guests, func(g *v1alpha1.Domain) bool { return bytes.Contains(arguments, []byte(g.Name)) }))
		}
		return pass
	})
	e.Eventually(func() error {
		for _, guest := range guests {
			e.Reconcile(1, guest)
		}
		if asked.Load() != 1<<len(guests)-1 {
			return fmt.Errorf("not every frozen agent has been asked: %06b", asked.Load())
		}
		return nil
	})

	s := newStack(e)
	e.Create(objects(s.all())...)
	e.Eventually(allReady(e, s.all()...))
	e.Remove(objects(s.all())...)
	for _, guest := range guests {
		e.WaitReady(guest)
		e.WaitSecret(guest, map[string]string{"ip": addresses[guest.Name]})
	}
	if warnings := e.Warnings(); len(warnings) > 0 {
		t.Errorf("warnings: %q", warnings)
	}
}

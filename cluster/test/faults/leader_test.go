//go:build e2e

package faults

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAStandbyFinishesWhatAKilledLeaderBegan(t *testing.T) {
	e, p := behindProxy(t, harness.HostOptions{})
	election := []string{"--leader-election", "--leader-election-namespace=" + e.Namespace}
	harness.RestartProviderWith(t, election...)
	lease := &coordinationv1.Lease{}
	lease.Name = "crossplane-leader-election-provider-libvirt"
	holder := func() string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
	e.WaitFor(lease, "a leader", func() bool { return holder() != "" })
	leader := holder()

	const metrics, health = "127.0.0.1:8892", "127.0.0.1:8893"
	standby := product.Provider()
	standby.Name, standby.Log, standby.Ready = "standby", standby.LogPath(), process.Answers("http://"+health+"/readyz")
	standby.Argv = append(append(standby.Argv, election...), "--metrics-bind-address="+metrics, "--health-probe-bind-address="+health)
	t.Cleanup(func() { harness.Must(t, standby.Stop(context.WithoutCancel(t.Context()))) })
	harness.Must(t, standby.Start(t.Context()))

	s := newStack(e)
	e.Create(s.pool, s.network)
	e.WaitReady(s.pool, s.network)
	counted, err := process.Output(process.Command(t.Context(), process.Answers("http://"+metrics+"/metrics")...))
	harness.Must(t, errors.Join(err, harness.Contains(counted, "go_goroutines")))
	if strings.Contains(counted, "provider_libvirt_calls_total") {
		t.Error("the standby has called a host")
	}
	var defined atomic.Bool
	p.setJudge(func(f frame) verdict {
		if f.mutation() != "DomainDefineXML" {
			return pass
		}
		defined.Store(true)
		return loseReply
	})
	e.Create(s.disk, s.domain)
	e.Eventually(func() error {
		if !defined.Load() {
			return errors.New("the leader has not defined the domain")
		}
		return nil
	})
	p.waitForDaemon(e)
	harness.Must(t, product.Provider().Kill(t.Context()))
	p.cut()

	e.Eventually(allReady(e, s.all()...))
	wantAgreement(t, e, s.all())
	if e.Get(lease); holder() == leader {
		t.Errorf("the work went on while the lease named the dead leader")
	}
	harness.Must(t, standby.Stop(t.Context()))
	if e.Get(lease); holder() != "" {
		t.Errorf("a leader that was stopped kept its lease, so the next must wait for it to run out")
	}
}

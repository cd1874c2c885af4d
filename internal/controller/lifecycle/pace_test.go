package lifecycle

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

func TestOnlyNewsOfAHostsReachWaitsForATurn(t *testing.T) {
	state := func(reason xpv2.ConditionReason, message string, changes ...func(*v1alpha1.Domain)) Resource {
		d := &v1alpha1.Domain{}
		d.Generation = 1
		ready, synced := xpv2.Available(), xpv2.ReconcileSuccess()
		if reason != xpv2.ReasonAvailable {
			ready, synced = conditionOf(&notready.State{Reason: reason, Message: message}), xpv2.ReconcileError(errors.New(message))
		}
		for _, change := range changes {
			change(d)
		}
		setCondition(d, ready)
		setCondition(d, synced)
		return d
	}
	const up, down = xpv2.ReasonAvailable, v1alpha1.ReasonHostUnreachable
	for name, c := range map[string]struct {
		stored, current Resource
		want            bool
	}{
		"the host has gone":         {state(up, ""), state(down, "silent"), true},
		"it fails in another way":   {state(down, "silent"), state(down, "refused"), true},
		"it is back":                {state(down, "silent"), state(up, ""), true},
		"it is back without a disk": {state(down, "silent"), state(v1alpha1.ReasonLost, "gone"), false},
		"another fault":             {state(up, ""), state(v1alpha1.ReasonInvalid, "wrong"), false},
		"a new resource":            {&v1alpha1.Domain{}, state(down, "silent"), false},
		"an edit":                   {state(down, "silent"), state(down, "silent", func(d *v1alpha1.Domain) { d.Generation++ }), false},
		"it is back with a new address": {
			state(down, "silent"), state(up, "", func(d *v1alpha1.Domain) { d.Status.AtProvider.IP = "192.0.2.7" }), false,
		},
		"it is back with another condition": {
			state(down, "silent"), state(up, "", func(d *v1alpha1.Domain) { setCondition(d, RestartRequired([]string{"memory"}, "restart")) }), false,
		},
	} {
		if got := onlyReachability(c.stored, c.current); got != c.want {
			t.Errorf("%s: paced is %t, want %t", name, got, c.want)
		}
	}
}

func TestThePacerLetsABurstThroughAndThenGivesTurnsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, woken := newPacer(), make(chan int, 1000)
		var resources []*tracked
		for i := range cap(woken) {
			resources = append(resources, &tracked{enqueue: func() { woken <- i }})
			if got := p.admit(resources[i]); got != (i < pacedBurst) {
				t.Fatalf("resource %d was admitted: %t", i, got)
			}
		}
		began := time.Now()
		for want := pacedBurst; want < pacedBurst+2*pacedPerSecond; want++ {
			if p.admit(resources[cap(woken)-1]) {
				t.Fatal("the last resource got ahead by asking again")
			}
			if got := <-woken; got != want || !p.admit(resources[got]) {
				t.Fatalf("resource %d was woken, want %d to be woken and admitted", got, want)
			}
		}
		if took := time.Since(began).Round(time.Millisecond); took != 2*time.Second {
			t.Errorf("%d turns took %s", 2*pacedPerSecond, took)
		}

		// The host is back, so all but the last have nothing to write.
		for _, r := range resources[:cap(woken)-1] {
			p.leave(r)
		}
		began = time.Now()
		if got, took := <-woken, time.Since(began).Round(time.Millisecond); got != cap(woken)-1 || took != time.Second/pacedPerSecond {
			t.Errorf("resource %d was woken after %s, want the last at the next turn", got, took)
		}
	})
}

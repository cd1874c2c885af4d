package config

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// connectWait is how long a reconcile waits for a connection attempt. A later outcome wakes the config.
const connectWait = 500 * time.Millisecond

var errConnecting = errors.New("still connecting")

// updateStatus writes status if it has changed. blocker is a resource that keeps a deleted config from going.
func (r *reconciler) updateStatus(ctx context.Context, c hosts.Config, t *tracked, blocker user) error {
	before := c.Status.DeepCopy()
	was := before.GetCondition(xpv2.TypeReady)
	ready := xpv2.Available()
	conn, err := r.connect(ctx, c, t)
	switch state := notready.Of(err); {
	case err == nil:
		c.Status.Host = hostFacts(conn.Facts())
	case state != nil:
		ready = xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: state.Reason, Message: state.Message, LastTransitionTime: metav1.Now()}
	case !errors.Is(err, errConnecting):
		return err
	case was.ObservedGeneration == c.Object.GetGeneration():
		// The provider has restarted, which says nothing about the host.
		ready = was
	default:
		ready = xpv2.Creating().WithMessage("connecting to the host")
	}
	c.Status.SetConditions(ready.WithObservedGeneration(c.Object.GetGeneration()))
	if blocker.name != "" {
		c.Status.SetConditions(terminating(c.Object, hosts.Describe(c.Key()), blocker))
	}
	if c.Status.Users, err = r.users.count(ctx, c.Name()); err != nil {
		return err
	}
	if config, ok := c.Object.(*v1alpha1.ClusterProviderConfig); ok {
		if err := r.updateDrain(ctx, config, t.waiter); err != nil {
			return err
		}
	}

	if equality.Semantic.DeepEqual(before, c.Status) {
		return nil
	}
	if err := r.kube.Status().Update(ctx, c.Object); err != nil {
		return fmt.Errorf("update the status: %w", err)
	}
	r.recordChange(c, was, ready)
	return nil
}

// connect returns the config's connection. It also wakes the config's resources if the config or its credentials have changed.
func (r *reconciler) connect(ctx context.Context, c hosts.Config, t *tracked) (*hypervisor.Conn, error) {
	name := c.Name()
	t.waiter.On(wake.Config(name))
	// Resources read the cache, so it is the cached version that they must be woken for.
	cached, err := hosts.GetConfig(ctx, r.kube, c.Key(), client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	target, err := r.runtime.Hosts.Target(ctx, c)
	if summary := fmt.Sprint(cached.Object.GetUID(), cached.Object.GetGeneration(), target.Key, err); summary != t.announced {
		t.announced = summary
		t.waiter.Announce(wake.Config(name))
	}
	if err != nil {
		if notready.Of(err) != nil {
			r.runtime.Connections.Release(name)
		}
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	conn, err := r.runtime.Connections.Get(brief, target)
	if err != nil && brief.Err() != nil {
		return nil, errConnecting
	}
	return conn, err
}

func (r *reconciler) recordChange(c hosts.Config, was, now xpv2.Condition) {
	switch {
	case was.Reason == now.Reason && was.Message == now.Message, now.Reason == xpv2.ReasonCreating:
	case now.Status == corev1.ConditionTrue:
		r.recorder.Event(c.Object, event.Normal("Connected", "Connected to libvirt on "+c.Status.Host.Name))
	case now.Reason != v1alpha1.ReasonWaitingForDependency:
		r.recorder.Event(c.Object, event.Warning(event.Reason(now.Reason), errors.New(now.Message)))
	}
}

func hostFacts(facts hypervisor.Facts) *v1alpha1.HostFacts {
	host := &v1alpha1.HostFacts{
		Name:           fmt.Sprintf("%.253s", facts.Hostname),
		UUID:           fmt.Sprintf("%.64s", facts.UUID),
		Daemon:         facts.Daemon,
		LibvirtVersion: facts.LibvirtVersion.String(),
		Arch:           fmt.Sprintf("%.64s", facts.Arch),
		CPUs:           int64(facts.CPUs),
		Memory:         resource.NewQuantity(facts.MemoryBytes>>20<<20, resource.BinarySI),
	}
	if facts.QEMUVersion != 0 {
		host.QEMUVersion = facts.QEMUVersion.String()
	}
	return host
}

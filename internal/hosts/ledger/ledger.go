// Package ledger knows what the hosts of groups have given out, and is the one place where more is promised.
//
// What is defined comes from the hosts. What is promised and not yet defined comes from status, and from memory until
// status has it. One lock covers every decision, so no room is promised twice. Only the leader decides.
package ledger

import (
	"context"
	"fmt"
	"sync"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Changed is announced when any share on the group changes.
func Changed(group string) wake.Topic { return wake.Resource("ledger.Changed", "", group) }

// Freed is announced when a share on the group shrinks or goes.
func Freed(group string) wake.Topic { return wake.Resource("ledger.Freed", "", group) }

// Offered is announced when a Volume is offered a host, loses the offer, or has been moved to another.
func Offered(namespace, volume string) wake.Topic {
	return wake.Resource("ledger.Offered", namespace, volume)
}

// Ledger has an entry for each Domain and Volume of a group.
type Ledger struct {
	cache cache.Cache
	fleet *hosts.Fleet

	// following is held while a kind's informer is joined, and followed has the kinds that are.
	following sync.Mutex
	followed  map[string]toolscache.ResourceEventHandlerRegistration

	restored sync.Once

	mu      sync.Mutex
	entries map[key]*entry
	// images are the replicated Volumes, which have no entry.
	images map[key]*v1alpha1.Volume
	// arrivals have the room that moving machines are promised on their next hosts.
	arrivals map[key]*arrival

	// assigning covers the choice of an address, and addresses has when each recent one was made.
	assigning sync.Mutex
	addresses map[addressPromise]time.Time
}

// New makes a ledger. It reads the cluster when it is first asked.
func New(informers cache.Cache, fleet *hosts.Fleet) *Ledger {
	return &Ledger{
		cache: informers, fleet: fleet,
		followed: map[string]toolscache.ResourceEventHandlerRegistration{}, entries: map[key]*entry{}, images: map[key]*v1alpha1.Volume{},
		arrivals: map[key]*arrival{}, addresses: map[addressPromise]time.Time{},
	}
}

// lock waits until the ledger has seen every Domain and Volume, and locks it.
func (l *Ledger) lock(ctx context.Context) (unlock func(), err error) {
	for _, kind := range []string{hypervisor.KindDomain, hypervisor.KindVolume} {
		registration, err := l.follow(ctx, kind)
		if apimeta.IsNoMatchError(err) {
			continue
		}
		if err == nil && !registration.HasSynced() && !toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
			err = ctx.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("read the %ss of all groups: %w", kind, err)
		}
	}
	l.mu.Lock()
	l.restored.Do(l.restore)
	return l.mu.Unlock, nil
}

func (l *Ledger) follow(ctx context.Context, kind string) (toolscache.ResourceEventHandlerRegistration, error) {
	l.following.Lock()
	defer l.following.Unlock()
	if registration := l.followed[kind]; registration != nil {
		return registration, nil
	}
	informer, err := l.cache.GetInformer(ctx, empty(kind))
	if err != nil {
		return nil, err
	}
	lasting := context.WithoutCancel(ctx)
	changed := func(object any) {
		if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.refresh(lasting, key{kind: kind, namespace: name.Namespace, name: name.Name})
		}
	}
	l.followed[kind], err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, now any) { changed(now) }, DeleteFunc: changed,
	})
	return l.followed[kind], err
}

// refresh brings an entry up to date with the cache, which can be ahead of its events. It gives nil for a resource that has none.
func (l *Ledger) refresh(ctx context.Context, k key) *entry {
	r, was := empty(k.kind), l.entries[k]
	// The informer has synced, so the cache fails only for a resource that is gone.
	onGroup := l.cache.Get(ctx, client.ObjectKey{Namespace: k.namespace, Name: k.name}, r, client.UnsafeDisableDeepCopy) == nil && hosts.GroupOf(r) != ""
	delete(l.images, k)
	if volume, ok := r.(*v1alpha1.Volume); ok && onGroup && volume.IsReplicated() {
		l.images[k], onGroup = volume, false
	}
	if was != nil && (!onGroup || was.uid != r.GetUID()) {
		l.keepOffers(k, nil)
		l.store(k, nil)
		was = nil
	}
	if !onGroup {
		return nil
	}
	now := entryOf(r)
	// A promise is void if the object has turned up on another host.
	if was != nil && (!now.made || was.grant.Host == "" || was.grant.Host == now.stored.Host) {
		now.promise = was.promise
	}
	l.store(k, now)
	return now
}

// store replaces an entry, and announces what that changes. Entries are never changed in place.
func (l *Ledger) store(k key, now *entry) {
	was := l.entries[k]
	if now == nil {
		delete(l.entries, k)
	} else {
		l.entries[k] = now
	}
	before, after := was.share(), now.share()
	retenanted := was != nil && now != nil && was.tenant != now.tenant
	if before == after && !retenanted {
		return
	}
	group := now.groupOr(was)
	l.fleet.Hub.Announce(Changed(group))
	if retenanted || before.Host != "" && !after.covers(before) {
		l.fleet.Hub.Announce(Freed(group))
	}
}

// Holds says whether a Domain or Volume of the group is on a host, or has been promised it.
func (l *Ledger) Holds(ctx context.Context, group, host string) (bool, error) {
	unlock, err := l.lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	for _, e := range l.entries {
		if e.group == group && (e.stored.Host == host || e.grant.Host == host) {
			return true, nil
		}
	}
	for _, a := range l.arrivals {
		if a.machine.group == group && a.machine.Host == host {
			return true, nil
		}
	}
	return false, nil
}

// Image finds the replicated Volume of a group that has a libvirt name, or gives nil. Do not change the result.
func (l *Ledger) Image(ctx context.Context, group string, name v1alpha1.VolumeName) (*v1alpha1.Volume, error) {
	unlock, err := l.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, image := range l.images {
		if identity := image.Status.Identity; identity != nil && identity.Name == name.Name && image.Status.AtProvider.Pool == name.Pool && hosts.GroupOf(image) == group {
			return image, nil
		}
	}
	return nil, nil
}

package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// This file keeps a replicated volume as it is, so that its copies stay alike.

// earlierContent is the content ID of a volume that was there before it became replicated. So it needs no new record.
const earlierContent = "original"

// ContentID names the bytes of a replicated volume.
func (vol Volume) ContentID() string {
	if vol.Record == nil {
		return earlierContent
	}
	return cmp.Or(vol.Record.State.ContentID, earlierContent)
}

// WasCompleted says that a record is of a volume that had all its content.
func WasCompleted(r *Record) bool {
	return r.State.Phase == complete
}

// CheckReplicable refuses to replicate a volume that a domain may write to, or that is not whole in itself.
// The first check, before anything relies on the volume, looks afresh.
func (v View) CheckReplicable(ctx context.Context, vol Volume, first bool) error {
	const anew = "create a new replicated Volume with cloneFrom"
	if base := vol.Facts.BackingPath; base != "" {
		return notready.Invalid("volume %s is an overlay of %s, which other hosts lack; %s", vol.ID, base, anew)
	}
	writers, err := v.writersOf(ctx, vol, first)
	if writers != "" {
		return notready.Invalid("volume %s is a writable disk of %s, so its copies would not stay alike; make that disk readOnly or take it from the domain, or %s", vol.ID, writers, anew)
	}
	return err
}

func (v View) writersOf(ctx context.Context, vol Volume, afresh bool) (names string, err error) {
	var users Users
	if users.Found, err = v.Attachments(ctx, vol, fresh.Routine); err == nil && (afresh || slices.ContainsFunc(users.Found, User.MayWrite)) {
		// libvirt has no event for a disk that is given to a stopped domain, or taken from it.
		users.Found, err = v.Attachments(ctx, vol, fresh.Afresh)
	}
	v.wakeOnUsers(slices.DeleteFunc(slices.Clone(users.Found), func(u User) bool { return !u.MayWrite() }))
	if names = users.Named(User.MayWrite); names != "" || err != nil || !afresh {
		return names, err
	}
	users, err = v.usersElsewhere(ctx, vol.ID, User.MayWrite)
	return users.Named(User.MayWrite), err
}

// MayCopyAgain says whether a Lost replica can simply be made again. It cannot if part of it is left, or if overlays or
// domains name it: nothing would keep a guest from starting on half a copy. A device that is not listed may be merely inactive.
func (v View) MayCopyAgain(ctx context.Context, vol Volume) (bool, error) {
	p, err := v.pool(ctx, vol.ID.Pool)
	if err != nil || vol.Facts != nil || !p.HoldsFiles() {
		return false, err
	}
	users, err := v.Users(ctx, vol, User.Any)
	return err == nil && len(users.Found)+len(users.Unknown) == 0, err
}

// refuseReplica gives the state of a domain that asks to write to a replicated volume, and nil for any other volume.
// A domain that had the disk first keeps it, and the Volume is then refused instead. The resource is nil for a plain name.
func (v View) refuseReplica(ctx context.Context, field, domain string, vol Volume, resource *v1alpha1.Volume) (refusal, err error) {
	if resource == nil || !resource.IsReplicated() {
		if resource, err = v.replicatedResource(ctx, vol); err != nil {
			return nil, err
		}
	}
	refusal = notready.Invalid("%s: volume %s is replicated, and must stay the same on every host; give the domain an overlay of its own (backingStore), or set readOnly", field, vol.ID)
	switch {
	case vol.Record != nil && vol.Record.State.ContentID != "":
		return refusal, nil
	case resource == nil:
		return nil, nil
	case resource.Status.AtProvider.ContentID != "":
		return refusal, nil
	}
	attached, err := v.Attachments(ctx, vol, fresh.Routine)
	if slices.ContainsFunc(attached, func(u User) bool { return u.Domain == domain && u.MayWrite() }) {
		return nil, err
	}
	return refusal, err
}

// replicatedResource finds the replicated Volume that has a volume, if any.
func (v View) replicatedResource(ctx context.Context, vol Volume) (*v1alpha1.Volume, error) {
	if r := vol.Record; r != nil {
		resource := &v1alpha1.Volume{}
		err := v.Kube.Get(ctx, client.ObjectKey{Namespace: r.Owner.Namespace, Name: r.Owner.Name}, resource, client.UnsafeDisableDeepCopy)
		if err == nil && resource.IsReplicated() && cmp.Or(boundName(&resource.Status.Binding), vol.ID.Name) == vol.ID.Name {
			return resource, nil
		}
		if apimeta.IsNoMatchError(err) {
			return nil, nil
		}
		return nil, client.IgnoreNotFound(err)
	}
	// In a shared pool only one host has the record.
	if shared, err := v.IsShared(ctx, vol.ID.Pool); !shared {
		return nil, err
	}
	var list v1alpha1.VolumeList
	if err := v.Kube.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list Volumes: %w", err)
	}
	for i := range list.Items {
		if resource := &list.Items[i]; resource.IsReplicated() && resource.Status.AtProvider.Pool == vol.ID.Pool && v.isBound(&resource.Status.Binding, vol.ID.Name) {
			return resource, nil
		}
	}
	return nil, nil
}

package config

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	// inUseFinalizer is the one that every Crossplane provider puts on its configs.
	inUseFinalizer = "in-use.crossplane.io"
	// staleRetry is how soon to try again after a write that was based on an old version.
	staleRetry = 100 * time.Millisecond
)

type reconciler struct {
	kube     client.Client
	live     client.Reader
	users    users
	runtime  *lifecycle.Runtime
	recorder event.Recorder

	// queue is set before the first reconcile.
	queue queue

	mu      sync.Mutex
	tracked map[client.ObjectKey]*tracked
}

// tracked is what is kept of a config between reconciles.
type tracked struct {
	waiter *wake.Waiter
	// announced is a summary of the config when its resources were last woken for it.
	announced string
}

func (r *reconciler) track(req reconcile.Request) *tracked {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tracked[req.NamespacedName] == nil {
		r.tracked[req.NamespacedName] = &tracked{waiter: r.runtime.Hub.NewWaiter(func() { r.queue.Add(req) })}
	}
	return r.tracked[req.NamespacedName]
}

func (r *reconciler) forget(key client.ObjectKey, t *tracked) {
	r.runtime.Hosts.Forget(key)
	if t.announced != "" {
		t.waiter.Announce(wake.Config(hosts.NameOf(key)))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tracked, key)
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	t := r.track(req)
	t.waiter.Reset()
	// The config is read from the API server. The cache could lack the status just written, which names the held Secret.
	c, err := hosts.GetConfig(ctx, r.live, req.NamespacedName)
	if kerrors.IsNotFound(err) {
		r.forget(req.NamespacedName, t)
		return reconcile.Result{}, nil
	}
	if err == nil {
		err = r.reconcile(ctx, c, t)
	}
	switch {
	case kerrors.IsConflict(err) || kerrors.IsNotFound(err):
		return reconcile.Result{RequeueAfter: staleRetry}, nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: r.runtime.Poll}, nil
	}
}

func (r *reconciler) reconcile(ctx context.Context, c hosts.Config, t *tracked) error {
	var blocker user
	if meta.WasDeleted(c.Object) {
		var err error
		if blocker, err = r.users.first(ctx, c.Name(), t.waiter); err != nil {
			return err
		}
		if blocker.name == "" {
			return r.finalize(ctx, c, t.waiter)
		}
	} else if err := changeFinalizer(ctx, r.kube, c.Object, inUseFinalizer, controllerutil.AddFinalizer); err != nil {
		return err
	}
	// A Secret that cannot be held, as under an admission policy, must not keep the config from working.
	holdErr := r.holdSecret(ctx, c, t.waiter)
	if kerrors.IsConflict(holdErr) {
		return holdErr
	}
	if err := r.updateStatus(ctx, c, t, blocker); err != nil {
		return err
	}
	return holdErr
}

// finalize lets a deleted config go, after its Secret has been released.
func (r *reconciler) finalize(ctx context.Context, c hosts.Config, waiter *wake.Waiter) error {
	if err := r.releaseSecret(ctx, c, c.Status.HeldSecret, waiter); err != nil {
		return err
	}
	// A config restored from a backup has lost its status, while its Secret has kept the finalizer.
	if err := r.releaseSecret(ctx, c, c.Secret, waiter); err != nil {
		return err
	}
	return changeFinalizer(ctx, r.kube, c.Object, inUseFinalizer, controllerutil.RemoveFinalizer)
}

// changeFinalizer patches the object in place. An update would send its spec back in Go's spelling, 1500m for 1.5, and so change it.
func changeFinalizer(ctx context.Context, kube client.Client, object client.Object, finalizer string, change func(client.Object, string) bool) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if !change(object, finalizer) {
		return nil
	}
	if err := kube.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("change the finalizer: %w", err)
	}
	return nil
}

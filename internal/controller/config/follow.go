package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// taken is announced when a resource comes to a config's host, or is bound there.
func taken(config string) wake.Topic { return wake.Resource("config/taken", "", config) }

// released is announced when a resource leaves a config's host, or begins to.
func released(config string) wake.Topic { return wake.Resource("config/released", "", config) }

// Follow tells the configs when resources of a managed kind come and go. It is apart from Setup since the kind may not be activated.
func Follow(kind schema.GroupVersionKind) func(ctrl.Manager, *lifecycle.Runtime) error {
	return func(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
		f := follower{hub: rt.Hub, kind: kind.Kind}
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			informer, err := mgr.GetCache().GetInformerForKind(ctx, kind)
			if err == nil {
				_, err = informer.AddEventHandler(f)
			}
			if err != nil && ctx.Err() == nil {
				return fmt.Errorf("follow the %ss: %w", kind.Kind, err)
			}
			return nil
		}))
	}
}

type follower struct {
	hub  *wake.Hub
	kind string
}

// place is a config whose host a resource uses.
type place struct {
	config string
	bound  bool
}

func placesOf(r lifecycle.Resource) []place {
	binding := r.GetBinding()
	var places []place
	for _, replica := range binding.Hosts {
		places = append(places, place{config: replica.Name, bound: replica.Identity != nil})
	}
	config := r.GetHost()
	if ref := r.GetProviderConfigReference(); ref != nil && hosts.GroupOf(r) == "" {
		config = hosts.ConfigName(r.GetNamespace(), *ref)
	}
	if config != "" && len(places) == 0 {
		places = append(places, place{config: config, bound: binding.Identity != nil})
	}
	return places
}

func (f follower) announce(topic func(string) wake.Topic, object any) {
	if r, ok := object.(lifecycle.Resource); ok {
		for _, p := range placesOf(r) {
			f.hub.Announce(topic(p.config))
		}
	}
}

func (f follower) OnAdd(object any, _ bool) { f.announce(taken, object) }

func (f follower) OnDelete(object any) {
	if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = unknown.Obj
	}
	f.announce(released, object)
}

func (f follower) OnUpdate(before, after any) {
	was, _ := before.(lifecycle.Resource)
	now, _ := after.(lifecycle.Resource)
	if was.GetUID() != now.GetUID() || meta.WasDeleted(was) != meta.WasDeleted(now) {
		f.announce(released, was)
	}
	if domain, ok := now.(*v1alpha1.Domain); ok {
		earlier, _ := was.(*v1alpha1.Domain)
		f.announceDrain(earlier, domain)
	}
	had, has := placesOf(was), placesOf(now)
	if slices.Equal(had, has) {
		return
	}
	f.announce(taken, now)
	for _, p := range had {
		if !hosts.Uses(now, p.config) {
			f.hub.Announce(released(p.config))
			// A deleted config waits for one of its users by name.
			f.hub.Announce(wake.Resource(f.kind, now.GetNamespace(), now.GetName()))
		}
	}
}

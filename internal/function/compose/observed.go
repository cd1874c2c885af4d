package compose

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Observed are the resources that a claim has.
type Observed struct {
	// Domain is nil if there is none.
	Domain    *ObservedDomain
	Volumes   map[Key]*ObservedVolume
	Snapshots map[Key]*ObservedSnapshot
	// Schedule is nil if there is none.
	Schedule *v1alpha1.SnapshotSchedule
	// Addresses is that key of the Domain's connection secret.
	Addresses string
}

// ObservedDomain is a composed Domain with its status.
type ObservedDomain struct {
	Resource[DomainParameters] `json:",inline"`

	Status v1alpha1.DomainStatus `json:"status"`
}

// ObservedVolume is a composed Volume with its status.
type ObservedVolume struct {
	Resource[VolumeParameters] `json:",inline"`

	Status v1alpha1.VolumeStatus `json:"status"`
}

// ObservedSnapshot is a composed Snapshot with its status.
type ObservedSnapshot struct {
	Resource[v1alpha1.SnapshotParameters] `json:",inline"`

	Status v1alpha1.SnapshotStatus `json:"status"`
}

// state is what a Domain, a Volume and a Snapshot all show. The zero value stands for a resource that does not exist.
type state struct {
	metav1.ObjectMeta

	exists bool
	// made is true once the provider has found or begun the resource's object on the host.
	made bool
	// host is empty until a resource on a group is placed.
	host          string
	policies      xpv2.ManagementPolicies
	ready, synced xpv2.Condition
}

func stateOf[P any](r Resource[P], status xpv2.ManagedResourceStatus, binding v1alpha1.Binding, host string) state {
	return state{
		ObjectMeta: r.ObjectMeta, exists: true, made: binding.Identity != nil, host: host, policies: r.Spec.ManagementPolicies,
		ready: status.GetCondition(xpv2.TypeReady), synced: status.GetCondition(xpv2.TypeSynced),
	}
}

func (o Observed) state(key Key) state {
	if d := o.Domain; key == KeyMachine && d != nil {
		return stateOf(d.Resource, d.Status.ManagedResourceStatus, d.Status.Binding, d.Status.AtProvider.Host)
	}
	if v := o.Volumes[key]; v != nil {
		return stateOf(v.Resource, v.Status.ManagedResourceStatus, v.Status.Binding, v.Status.AtProvider.Host)
	}
	if s := o.Snapshots[key]; s != nil {
		return stateOf(s.Resource, s.Status.ManagedResourceStatus, s.Status.Binding, s.Status.AtProvider.Host)
	}
	return state{}
}

// keys lists the Domain and the Volumes in order.
func (o Observed) keys() []Key {
	keys := sortedKeys(o.Volumes)
	if o.Domain != nil {
		keys = append(keys, KeyMachine)
	}
	slices.Sort(keys)
	return keys
}

func (o Observed) anyMade(keys ...Key) bool {
	return slices.ContainsFunc(keys, func(key Key) bool { return o.state(key).made })
}

func (s state) deleting() bool {
	return s.DeletionTimestamp != nil
}

// current says whether the provider has looked at the resource's present spec.
func (s state) current() bool {
	return s.ready.ObservedGeneration == s.Generation || s.synced.ObservedGeneration == s.Generation
}

// lists says whether the Domain's spec has a Volume.
func (d *ObservedDomain) lists(key Key) bool {
	return slices.ContainsFunc(d.Spec.ForProvider.Disks, func(disk v1alpha1.Disk) bool {
		return disk.VolumeRef != nil && disk.VolumeRef.Name == d.Name+"-"+string(key)
	})
}

package lifecycle

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Session is what a kind gets for one pass over one resource. It ends with that pass, so background work takes
// the Host and the Waiter, and never the Session.
type Session struct {
	hosts.Host
	Owner owner.Owner
	// Name is the object's name in libvirt.
	Name    string
	Options Options
	// Kube reads this provider's kinds from the cache.
	Kube client.Reader
	Log  logr.Logger
	// Group is the resource's HostGroup. It is nil for a resource that names its host, and may be for one that is being deleted.
	Group *v1alpha1.HostGroup
	// Whole is the stored resource if this is the session of one of its replicas, and else nil. Do not change it.
	Whole Resource

	runtime  *Runtime
	resource Resource
	waiter   *wake.Waiter
	recorder event.Recorder
	// wokenAt is the time of the last event or edit. A reading that is taken afresh is newer than this.
	wokenAt time.Time

	ready     *notready.State
	wakeAfter time.Duration
	// ours is set once Judge has found the object to be this resource's to work on.
	ours bool
	// reported is set once an event has described a change in this reconcile.
	reported bool
	// selected holds the fields whose selectors were resolved in this session.
	selected []string
}

// Deleting says whether the resource is being deleted.
func (s *Session) Deleting() bool {
	return meta.WasDeleted(s.resource)
}

// Fleet is all the provider's hosts.
func (s *Session) Fleet() *hosts.Fleet {
	return s.runtime.Hosts
}

// Ledger is what the hosts of groups have given out.
func (s *Session) Ledger() *ledger.Ledger {
	return s.runtime.Ledger
}

// Volumes is the host's storage as this reconcile sees it.
func (s *Session) Volumes() storage.View {
	return s.Storage.View(s.Owner, s.wokenAt, s.waiter.On)
}

// ImageAccess is what the resource's imports and exports may reach.
func (s *Session) ImageAccess() image.Access {
	access := image.Access{Guard: s.Options.DenyNetworks, Proxy: func(address *url.URL) (*url.URL, error) {
		return http.ProxyFromEnvironment(&http.Request{URL: address})
	}}
	if !s.Namespaced {
		access.Dir = s.Options.ImageDir
	}
	return access
}

// Domains returns every domain of the host, whoever made it. The result is shared; do not change it.
func (s *Session) Domains(ctx context.Context, level fresh.Level) ([]*inventory.Domain, error) {
	return s.Inventory.Domains(ctx, level, s.wokenAt)
}

// Allows says whether the management policies allow an action.
func (s *Session) Allows(action xpv2.ManagementAction) bool {
	return allows(s.resource, action)
}

func allows(r Resource, action xpv2.ManagementAction) bool {
	policies := r.GetManagementPolicies()
	return slices.Contains(policies, action) || slices.Contains(policies, xpv2.ManagementActionAll)
}

func onlyObserves(r Resource) bool {
	return !allows(r, xpv2.ManagementActionCreate) && !allows(r, xpv2.ManagementActionUpdate) && !allows(r, xpv2.ManagementActionDelete)
}

// SetReady makes Ready false although Observe succeeds, so that Update still runs: for Importing or WaitingForAddress, say.
func (s *Session) SetReady(state *notready.State) {
	s.ready = state
}

// KeepReady is for a pass that does not look at the spec. The resource stays Ready if it was so for its present generation,
// or if that is the generation that the caller knows to be in effect. Otherwise it waits, with the message.
func (s *Session) KeepReady(inEffect int64, waiting string) {
	was, generation := s.resource.GetCondition(xpv2.TypeReady), s.resource.GetGeneration()
	if was.Reason != xpv2.ReasonAvailable || was.ObservedGeneration != generation && inEffect != generation {
		s.SetReady(notready.Because(v1alpha1.ReasonWaitingForDependency, "%s", waiting))
	}
}

// SetCondition sets a condition other than Ready and Synced.
func (s *Session) SetCondition(condition xpv2.Condition) {
	setCondition(s.resource, condition)
}

// Event records a normal Kubernetes event on the resource.
func (s *Session) Event(reason, message string) {
	s.reported = true
	if s.Whole != nil {
		message = s.Config + ": " + message
	}
	s.recorder.Event(s.resource, event.Normal(event.Reason(reason), message))
}

// Warn records a warning event on the resource.
func (s *Session) Warn(reason, message string) {
	s.recorder.Event(s.resource, event.Event{Type: event.TypeWarning, Reason: event.Reason(reason), Message: message})
}

// WakeOn reconciles the resource again when the topic is announced, even if that was earlier in this session.
// Its own object and its config are watched without asking.
func (s *Session) WakeOn(topic wake.Topic) {
	s.waiter.On(topic)
}

// WakeOnObject is WakeOn for an object on this host. It is announced on libvirt's events for it,
// when its resource changes it, and when that resource's Ready changes.
func (s *Session) WakeOnObject(kind, name string) {
	s.WakeOn(wake.Object(s.Conn.Key(), kind, name))
}

// WakeAfter reconciles the resource again no later than after d.
func (s *Session) WakeAfter(d time.Duration) {
	if d = max(d, time.Millisecond); s.wakeAfter == 0 || d < s.wakeAfter {
		s.wakeAfter = d
	}
}

// Waiter wakes the resource. It stays valid after the reconcile.
func (s *Session) Waiter() *wake.Waiter {
	return s.waiter
}

// Announce wakes all others that wait on the topic.
func (s *Session) Announce(topic wake.Topic) {
	s.waiter.Announce(topic)
}

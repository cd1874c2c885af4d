package lifecycle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

var scheme = runtime.NewScheme()

func init() {
	_ = v1alpha1.AddToScheme(scheme)
}

// Resolve follows a reference, or else a selector, to a resource whose object is on this host, and returns that object's
// libvirt name. The caller must still ask the host whether the object is usable. The field, such as disks[root].volume,
// appears in messages and is the key under which a selector's choice is kept.
func Resolve[R Resource](ctx context.Context, s *Session, field string, ref *v1alpha1.Reference, selector *v1alpha1.Selector) (target R, name string, err error) {
	if target, err = Follow[R](ctx, s, field, ref, selector); err != nil {
		return target, "", err
	}
	what := fmt.Sprintf("%s: %s %q", field, reflect.TypeFor[R]().Elem().Name(), target.GetName())
	switch identity, ready := StateOn(target, s.Host); {
	case identity == nil || ready.Reason == v1alpha1.ReasonConflict:
		err = notready.Waiting("%s is not Ready%s", what, Explain(ready))
	// A Domain's deletion waits for a Snapshot, and so for one that was applied just before.
	case meta.WasDeleted(target) && s.resource.GetBinding().Identity == nil && s.Owner.Kind != v1alpha1.SnapshotGroupVersionKind.Kind:
		err = notready.Waiting("%s is being deleted and takes no new users; create it again once it is gone", what)
	case hosts.SameHost(*identity, s.Identity(s.Name)):
		name = identity.Name
	case *target.GetProviderConfigReference() == *s.resource.GetProviderConfigReference() && (s.Group == nil || target.GetHost() == s.Config):
		err = notready.Waiting("%s was last seen on another host%s", what, Explain(ready))
	default:
		err = notready.Invalid("%s is on another host, %s at %s; refer to one on %s", what, identity.Hostname, identity.Address, s.Conn.Address())
	}
	return target, name, err
}

// StateOn gives a resource's identity and its Ready condition: those of its replica on the host, if it has one, and else its own.
func StateOn(r Resource, host hosts.Host) (*v1alpha1.Identity, xpv2.Condition) {
	binding := r.GetBinding()
	for _, replica := range binding.Hosts {
		if replica.Name == host.Config || replica.Identity != nil && hosts.SameHost(*replica.Identity, host.Identity("")) {
			return replica.Identity, conditionOfReplica(replica)
		}
	}
	return binding.Identity, r.GetCondition(xpv2.TypeReady)
}

// Follow follows a reference, or else a selector, to a resource on any host.
func Follow[R Resource](ctx context.Context, s *Session, field string, ref *v1alpha1.Reference, selector *v1alpha1.Selector) (target R, err error) {
	kind, key := reflect.TypeFor[R]().Elem().Name(), client.ObjectKey{Namespace: s.Owner.Namespace}
	if ref != nil {
		key.Name = ref.Name
	} else {
		key.Name, err = s.choose(ctx, kind, field, ptr.Deref(selector, v1alpha1.Selector{}))
	}
	if err == nil {
		s.WakeOn(wake.Resource(kind, key.Namespace, key.Name))
		var found Resource
		found, err = s.get(ctx, kind, key)
		target, _ = found.(R)
	}
	switch {
	case apimeta.IsNoMatchError(err):
		err = notready.Waiting("%s: the kind %s is not installed; activate its ManagedResourceDefinition, or give the plain libvirt name", field, kind)
	case kerrors.IsNotFound(err):
		err = notready.Waiting("%s: there is no %s %q in namespace %s; create it", field, kind, key.Name, key.Namespace)
	}
	return target, err
}

// For gives a session that follows the references of another resource of the namespace. It may change that resource.
func (s *Session) For(other Resource) *Session {
	theirs := *s
	theirs.resource, theirs.selected = other, nil
	return &theirs
}

// Explain says why a target is not Ready, so that the cause shows at the end of a chain of references.
func Explain(ready xpv2.Condition) string {
	const longest = 600
	if ready.Message == "" {
		return ""
	}
	return fmt.Sprintf(" (%s: %.*s)", ready.Reason, longest, ready.Message)
}

// choose returns the name that a selector chose before, or makes the choice.
func (s *Session) choose(ctx context.Context, kind, field string, selector v1alpha1.Selector) (string, error) {
	encoded, err := json.Marshal(selector)
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	sum := sha256.Sum256(encoded)
	digest := hex.EncodeToString(sum[:8])

	s.selected = append(s.selected, field)
	binding := s.resource.GetBinding()
	for _, made := range binding.Selections {
		if made.Field == field && made.Selector == digest {
			return made.Name, nil
		}
	}

	s.WakeOn(wake.AnyResource(kind, s.Owner.Namespace))
	names, err := s.matching(ctx, kind, selector)
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", notready.Waiting("%s: the selector matches no %s in namespace %s; create or label one", field, kind, s.Owner.Namespace)
	case len(names) > 1:
		return "", notready.Invalid("%s: the selector must match exactly one %s, and matches %s; narrow it, or refer to one by name", field, kind, notready.List(names))
	}
	binding.Selections = slices.DeleteFunc(binding.Selections, func(made v1alpha1.Selection) bool { return made.Field == field })
	binding.Selections = append(binding.Selections, v1alpha1.Selection{Field: field, Selector: digest, Name: names[0]})
	return names[0], nil
}

// dropUnusedSelections forgets the choices of selectors that were removed from the spec.
func (s *Session) dropUnusedSelections() {
	binding := s.resource.GetBinding()
	binding.Selections = slices.DeleteFunc(binding.Selections, func(made v1alpha1.Selection) bool { return !slices.Contains(s.selected, made.Field) })
}

func (s *Session) matching(ctx context.Context, kind string, selector v1alpha1.Selector) ([]string, error) {
	list := newOfKind[client.ObjectList](kind + "List")
	labels := client.MatchingLabels{}
	for key, value := range selector.MatchLabels {
		labels[key] = string(value)
	}
	if err := s.Kube.List(ctx, list, client.InNamespace(s.Owner.Namespace), labels, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list %ss: %w", kind, err)
	}
	var names []string
	err := apimeta.EachListItem(list, func(item runtime.Object) error {
		candidate, ok := item.(Resource)
		if !ok || candidate.GetUID() == s.resource.GetUID() || meta.WasDeleted(candidate) {
			return nil
		}
		if !ptr.Deref(selector.MatchControllerRef, false) || meta.HaveSameController(candidate, s.resource) {
			names = append(names, candidate.GetName())
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

func (s *Session) get(ctx context.Context, kind string, key client.ObjectKey) (Resource, error) {
	object := newOfKind[Resource](kind)
	if err := s.Kube.Get(ctx, key, object); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind, key, err)
	}
	return object, nil
}

// newOfKind makes an empty object of one of this provider's kinds. It panics for any other kind.
func newOfKind[T runtime.Object](kind string) T {
	typed, _ := resource.MustCreateObject(v1alpha1.SchemeGroupVersion.WithKind(kind), scheme).(T)
	return typed
}

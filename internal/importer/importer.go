// Package importer describes what is on a host as manifests.
//
// Applying them must change no guest. On adoption whatever a manifest leaves out stays as it is, so it declares only
// what is certain to be so already, and names its targets by their libvirt names, so that any part can be applied alone.
package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// Options say how the manifests are written.
type Options struct {
	// Namespace may be empty, which leaves it to kubectl.
	Namespace string
	Config    xpv2.ProviderConfigReference
	// Adopt makes the resources take their objects over. Otherwise they only observe.
	Adopt bool
	// IncludeManaged also describes objects that a resource already owns.
	IncludeManaged bool
}

// Object is what all things on a host have.
type Object struct {
	Name string
	// Owner is nil without a record.
	Owner *owner.Owner
	// Transient objects have no definition that outlasts them.
	Active, Transient, Autostart bool
	// Trouble says what is wrong with the object, if anything. It completes a sentence that begins with its name.
	Trouble string
}

// Output is the manifests, and what their reader should know.
type Output struct {
	YAML  string
	Notes []string
}

// manifest is a resource without status, whose forProvider is P.
type manifest[P any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		xpv2.ManagedResourceSpec `json:",inline"`
		ForProvider              P `json:"forProvider"`
	} `json:"spec"`
}

// entry is one object on its way to a manifest.
type entry[P any] struct {
	Object
	// label tells the object from all others of its kind.
	label      string
	parameters P
	// adoptingWould says what adopting it would change, if anything.
	adoptingWould string
}

type writer struct {
	Options
	documents, notes []string
	err              error
}

// Describe gives the manifests of a host's pools, networks, volumes and domains, in that order and each sorted by name.
func Describe(host *Host, options Options) (Output, error) {
	w := &writer{Options: options, notes: slices.Clone(host.Notes)}
	write(w, v1alpha1.PoolGroupVersionKind, describePools(host))
	write(w, v1alpha1.NetworkGroupVersionKind, describeNetworks(host))
	write(w, v1alpha1.VolumeGroupVersionKind, describeVolumes(host))
	write(w, v1alpha1.DomainGroupVersionKind, describeDomains(host))
	if len(w.documents) == 0 {
		w.notes = append(w.notes, "there is nothing to import")
	}
	return Output{YAML: strings.Join(w.documents, "---\n"), Notes: w.notes}, w.err
}

func write[P any](w *writer, kind schema.GroupVersionKind, entries []entry[P]) {
	slices.SortFunc(entries, func(a, b entry[P]) int { return strings.Compare(a.label, b.label) })
	taken := map[string]bool{}
	for _, e := range entries {
		// The name is chosen first, so that it is the same whichever objects are left out.
		name := resourceName(e.label, taken)
		what := fmt.Sprintf("%s %q", strings.ToLower(kind.Kind), e.label)
		if e.Owner != nil && !w.IncludeManaged {
			w.notes = append(w.notes, fmt.Sprintf("%s is left out: it belongs to %s; --include-managed lists it", what, e.Owner))
			continue
		}
		if !owner.IsUsableName(e.Name) {
			w.notes = append(w.notes, fmt.Sprintf("%s is left out: a resource's name on the host is at most %d bytes of printable UTF-8, without spaces at its ends; rename it", what, owner.MaxNameLength))
			continue
		}
		if e.Trouble != "" {
			w.notes = append(w.notes, what+" "+e.Trouble)
		}
		m := manifest[P]{Metadata: metav1.ObjectMeta{Name: name, Namespace: w.Namespace, Annotations: map[string]string{meta.AnnotationKeyExternalName: e.Name}}}
		m.SetGroupVersionKind(kind)
		m.Spec.ProviderConfigReference, m.Spec.ForProvider = &w.Config, e.parameters
		m.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
		if e.Transient {
			e.adoptingWould = "make it persistent"
		}
		switch {
		case w.Adopt && e.adoptingWould != "":
			w.notes = append(w.notes, fmt.Sprintf("%s is only observed: adopting would %s", what, e.adoptingWould))
		case w.Adopt:
			m.Metadata.Annotations[v1alpha1.AnnotationAdopt] = "true"
			m.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionAll}
		}
		document, err := yaml.Marshal(m)
		if err != nil {
			w.err = cmp.Or(w.err, fmt.Errorf("write the manifest of %s: %w", what, err))
		}
		w.documents = append(w.documents, string(document))
	}
}

// startIfInactive is what adopting would do to a pool or a network, both of which the provider keeps active.
func (o Object) startIfInactive() string {
	if o.Active {
		return ""
	}
	return "start it"
}

// inactive is the Trouble of a pool or a network that is not active.
const inactive = "is not active, so its resource is not Ready until it is started"

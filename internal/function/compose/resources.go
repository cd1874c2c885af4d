package compose

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// The annotations of every composed resource.
const (
	// AnnotationPlacement holds the machine's placement.
	AnnotationPlacement = "compute.libvirt.crossplane.io/placement"
	// annotationDigest tells a resource that is Ready from one that is Ready for an earlier spec of the claim.
	annotationDigest = "compute.libvirt.crossplane.io/spec-digest"
)

// labelProtected marks the resources of a claim that has deletionProtection, for the policy in deletion.yaml.
const labelProtected = "compute.libvirt.crossplane.io/deletion-protection"

// Key is Crossplane's name for a composed resource. A Volume's key is its disk's name in the Domain,
// and for a restored or rebuilt one also the name of its set.
type Key string

// The keys of a machine's resources.
const (
	KeyMachine Key = "machine"
	keyRoot    Key = "root"
	KeyBackups Key = "backups"

	dataPrefix     = "data-"
	snapshotPrefix = "snapshot-"
	setSeparator   = "."
)

func snapshotKey(name string) Key {
	return Key(snapshotPrefix + name)
}

// IsSnapshot says whether the key is that of a Snapshot.
func (k Key) IsSnapshot() bool {
	return strings.HasPrefix(string(k), snapshotPrefix)
}

// disk is the name that a Volume's disk has in the Domain.
func (k Key) disk() Key {
	disk, _, _ := strings.Cut(string(k), setSeparator)
	return Key(disk)
}

func dataKey(name string) Key {
	return Key(dataPrefix + name)
}

// dataDisk gives the name of the data disk that has this key.
func (k Key) dataDisk() (name string, ok bool) {
	return strings.CutPrefix(string(k.disk()), dataPrefix)
}

// title is what messages call the resource.
func (k Key) title() string {
	if name, ok := k.dataDisk(); ok {
		return "dataDisks[" + name + "]"
	}
	if name, ok := strings.CutPrefix(string(k), snapshotPrefix); ok {
		return "snapshots[" + name + "]"
	}
	if k.disk() == keyRoot {
		return "root disk"
	}
	return "machine"
}

// sizeField is the claim's field for the size of a disk.
func (k Key) sizeField() string {
	if k.disk() == keyRoot {
		return "diskSize"
	}
	return k.title() + ".size"
}

// The management policies of composed resources.
var (
	deletePolicies = xpv2.ManagementPolicies{xpv2.ManagementActionAll}
	retainPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
	// observePolicies let the provider neither make anything nor delete it.
	observePolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
)

// Resource is a composed Domain, Volume or Snapshot. It has no status, as Crossplane applies every field that it is given.
type Resource[P any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		xpv2.ManagedResourceSpec `json:",inline"`

		ForProvider P `json:"forProvider"`
	} `json:"spec"`
}

// VolumeParameters are the provider's, with the capacity as the claim spells it.
type VolumeParameters struct {
	v1alpha1.VolumeParameters `json:",inline"`

	Capacity Size `json:"capacity,omitempty"`
}

// DomainParameters are the provider's, with the memory as the claim spells it.
type DomainParameters struct {
	v1alpha1.DomainParameters `json:",inline"`

	Memory Size `json:"memory,omitempty"`
}

// Desired are the resources that a claim is to have. Crossplane deletes all others.
type Desired struct {
	Domain    *Resource[DomainParameters]
	Volumes   map[Key]*Resource[VolumeParameters]
	Snapshots map[Key]*Resource[v1alpha1.SnapshotParameters]
	Schedule  *Schedule
}

// seal completes a resource whose spec is final.
func (r *Resource[P]) seal(kind, name string, p placement, claim Claim) {
	r.APIVersion, r.Kind = v1alpha1.SchemeGroupVersion.String(), kind
	r.Name, r.Namespace = name, p.Namespace
	r.Annotations = map[string]string{AnnotationPlacement: sortedJSON(p), annotationDigest: digest(sortedJSON(r.Spec))[:16]}
	r.Spec.ProviderConfigReference = p.config()
	if tenant := claim.tenant(); tenant != "" {
		metav1.SetMetaDataLabel(&r.ObjectMeta, v1alpha1.LabelTenant, tenant)
	}
	if claim.Spec.DeletionProtection {
		metav1.SetMetaDataLabel(&r.ObjectMeta, labelProtected, "true")
	}
}

func (p placement) config() *xpv2.ProviderConfigReference {
	if p.HostGroup != "" {
		return &xpv2.ProviderConfigReference{Kind: v1alpha1.HostGroupGroupVersionKind.Kind, Name: p.HostGroup}
	}
	return &xpv2.ProviderConfigReference{Kind: v1alpha1.ClusterProviderConfigGroupVersionKind.Kind, Name: p.ProviderConfig}
}

// sortedJSON encodes a value with its keys in order, so that stored text does not depend on the order of a struct's fields.
// This package's types always encode.
func sortedJSON(value any) string {
	text, _ := json.Marshal(value)
	var tree any
	_ = json.Unmarshal(text, &tree)
	text, _ = json.Marshal(tree)
	return string(text)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func sortedKeys[K ~string, V any](m map[K]V) []K {
	return slices.Sorted(maps.Keys(m))
}

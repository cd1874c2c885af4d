package v1alpha1

import (
	"iter"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

// AnnotationAdopt lets a resource take over an object on the host that it did not create, when set to "true".
// It acts once: see Binding.AdoptUsed.
const AnnotationAdopt = Group + "/adopt"

// Binding is the part of status that ties a resource to one object on one host.
type Binding struct {
	// Identity is where this resource found its object. A later change of name or host is refused.
	// +optional
	Identity *Identity `json:"identity,omitempty"`

	// Hosts has the state on each host of a HostGroup, for a Pool, a Network or a replicated Volume.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=2048
	Hosts []Replica `json:"hosts,omitempty"`

	// AdoptUsed is true once the resource has owned its object while it had the adopt annotation. The annotation then takes nothing more, until it is removed and added again.
	// +optional
	AdoptUsed bool `json:"adoptUsed,omitempty"`

	// ConnectionSecret names the Secret that was last written. It is deleted when writeConnectionSecretToRef names another, or none.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ConnectionSecret string `json:"connectionSecret,omitempty"`

	// Selections are the choices that selectors made. Each holds until its selector changes.
	// +optional
	// +listType=map
	// +listMapKey=field
	// +kubebuilder:validation:MaxItems=1024
	Selections []Selection `json:"selections,omitempty"`
}

// Identities gives each place where the resource has found its object.
func (b *Binding) Identities() iter.Seq[*Identity] {
	return func(yield func(*Identity) bool) {
		if b.Identity != nil && len(b.Hosts) == 0 {
			yield(b.Identity)
		}
		for i := range b.Hosts {
			if identity := b.Hosts[i].Identity; identity != nil && !yield(identity) {
				return
			}
		}
	}
}

// Replica gives the state of the resource on one host of its group, or nil.
func (b *Binding) Replica(host string) *Replica {
	for i := range b.Hosts {
		if b.Hosts[i].Name == host {
			return &b.Hosts[i]
		}
	}
	return nil
}

// Replica is the state, on one host, of a resource that is on every host of a group.
type Replica struct {
	// Name is the host's ClusterProviderConfig.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Ready is true if the host has the object as declared.
	Ready bool `json:"ready"`

	// Reason is that of a Ready condition.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	Reason xpv2.ConditionReason `json:"reason,omitempty"`

	// Message gives the cause and the remedy.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// ObservedGeneration is the generation that Ready is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Identity is where the resource found its object.
	// +optional
	Identity *Identity `json:"identity,omitempty"`

	// AdoptUsed is true once the adopt annotation has acted on this host.
	// +optional
	AdoptUsed bool `json:"adoptUsed,omitempty"`
}

// Identity names an object and the host that it is on.
type Identity struct {
	// Name is the object's name in libvirt.
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`

	// HostUUID is the UUID in the host's capabilities.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	HostUUID string `json:"hostUUID,omitempty"`

	// Hostname is the name that the host gives itself.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Hostname string `json:"hostname,omitempty"`

	// Address is where the provider reached the host.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Address string `json:"address,omitempty"`

	// Daemon tells the host's system daemon from a session daemon.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Daemon string `json:"daemon,omitempty"`
}

// Selection is the resource that a selector chose.
type Selection struct {
	// Field is the selector's place in spec.forProvider.
	// +kubebuilder:validation:MaxLength=512
	Field string `json:"field"`

	// Selector is a digest of the selector that made the choice.
	// +kubebuilder:validation:MaxLength=64
	Selector string `json:"selector"`

	// Name is the chosen resource.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Reference names a resource in the same namespace and on the same host.
type Reference struct {
	// Name is the resource's metadata.name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// LabelValue is the value of a Kubernetes label.
// +kubebuilder:validation:MaxLength=63
type LabelValue string

// Selector picks exactly one resource in the same namespace and on the same host. The choice holds until the selector changes.
// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchControllerRef) && self.matchControllerRef)",message="a selector needs matchLabels, or matchControllerRef: true"
type Selector struct {
	// MatchLabels are labels that the resource must have.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchControllerRef requires the resource to have the same controller, such as a composite, as this one.
	// +optional
	MatchControllerRef *bool `json:"matchControllerRef,omitempty"`
}

// VolumeName names a volume anywhere on the host, as libvirt does.
type VolumeName struct {
	// Pool is the libvirt name of the volume's pool.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Pool string `json:"pool"`

	// Name is the libvirt name of the volume.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`
}

// KeyReference names one key of a Secret or ConfigMap in the same namespace.
type KeyReference struct {
	// Name is the name of the Secret or ConfigMap.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key is the key that holds the value.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// Permissions are the mode and owner of a file or folder on the host.
type Permissions struct {
	// Mode is the octal file mode, in quotes, such as "0640".
	// +optional
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="self.matches('^0?[0-7]{3}$')",message="write the mode as three octal digits in quotes, such as \"0640\""
	Mode string `json:"mode,omitempty"`

	// Owner is the numeric user ID.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4294967294
	Owner *int64 `json:"owner,omitempty"`

	// Group is the numeric group ID.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4294967294
	Group *int64 `json:"group,omitempty"`
}

// PatchOp is what an XMLPatch does.
// +kubebuilder:validation:Enum=Add;Set;Replace;Remove
type PatchOp string

// The operations of an XMLPatch.
const (
	PatchAdd     PatchOp = "Add"
	PatchSet     PatchOp = "Set"
	PatchReplace PatchOp = "Replace"
	PatchRemove  PatchOp = "Remove"
)

// XMLPatch changes the rendered libvirt XML, for what has no field. Removing a patch reverts it.
// +kubebuilder:validation:XValidation:rule="self.op != 'Add' || (has(self.xml) && !has(self.value))",message="op Add takes xml, the element to add, and no value"
// +kubebuilder:validation:XValidation:rule="self.op != 'Remove' || (!has(self.xml) && !has(self.value))",message="op Remove takes only a path: drop xml and value"
// +kubebuilder:validation:XValidation:rule="!(self.op in ['Set', 'Replace']) || has(self.xml) != has(self.value)",message="op Set and Replace take either xml, for an element, or value, for an attribute or text"
type XMLPatch struct {
	// Op is Add (a child), Set (replace, or add if absent), Replace or Remove.
	Op PatchOp `json:"op"`

	// Path selects elements from the root, such as /domain/devices/disk[@device='cdrom'], or their attribute when it ends in /@name. The patch applies to every match.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="write the path from the root element, such as /domain/devices"
	Path string `json:"path"`

	// XML is the element to add or to put in place of the match.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	XML string `json:"xml,omitempty"`

	// Value is the new value of an attribute, or the new text of an element.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Value *string `json:"value,omitempty"`

	// Optional lets the path match nothing. Otherwise no match makes the resource Invalid.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

package compose

import (
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Claim is an Instance, or the composite of a VirtualMachine. Its schema is in package/configuration/source.
type Claim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec `json:"spec"`
	Status struct {
		xpv2.ConditionedStatus `json:",inline"`
		Status                 `json:",inline"`
	} `json:"status"`
}

// IsInstance tells an Instance from the composite of a VirtualMachine, which has no namespace.
func (c Claim) IsInstance() bool {
	return c.Namespace != ""
}

// Team gives the namespace and name of what the team wrote. Crossplane writes claimRef, and a team cannot.
// The namespace is empty for a composite that has no claim.
func (c Claim) Team() (namespace, name string) {
	if ref := c.Spec.ClaimRef; ref != nil && !c.IsInstance() {
		return ref.Namespace, ref.Name
	}
	return c.Namespace, c.Name
}

func (c Claim) tenant() string {
	namespace, _ := c.Team()
	return namespace
}

// Spec is the machine that a team asks for.
type Spec struct {
	Settings `json:",inline"`

	Image                      string                     `json:"image"`
	Location                   string                     `json:"location"`
	SSHAuthorizedKeys          []string                   `json:"sshAuthorizedKeys"`
	UserData                   string                     `json:"userData"`
	WriteConnectionSecretToRef *xpv2.LocalSecretReference `json:"writeConnectionSecretToRef"`
	// ClaimRef is the VirtualMachine of a composite.
	ClaimRef *corev1.ObjectReference `json:"claimRef"`
	// ResourceRefs are what Crossplane has composed for such a composite.
	ResourceRefs []corev1.ObjectReference `json:"resourceRefs"`
}

// Settings are the fields of Spec that change a machine after its first boot. status.applied repeats them,
// and a rule of the schema compares the two, field by field.
type Settings struct {
	Tasks `json:",inline"`

	CPUs          int32               `json:"cpus"`
	Memory        Size                `json:"memory,omitempty"`
	DiskSize      Size                `json:"diskSize,omitempty"`
	DataDisks     []DataDisk          `json:"dataDisks,omitempty"`
	Network       string              `json:"network"`
	Address       v1alpha1.IPAddress  `json:"address,omitempty"`
	ExtraNetworks []Network           `json:"extraNetworks,omitempty"`
	Hostname      v1alpha1.DHCPName   `json:"hostname,omitempty"`
	Firewall      *v1alpha1.Firewall  `json:"firewall,omitempty"`
	PowerState    v1alpha1.PowerState `json:"powerState"`
	RebuildToken  string              `json:"rebuildToken,omitempty"`
	RestartToken  string              `json:"restartToken,omitempty"`
	SpreadGroup   string              `json:"spreadGroup,omitempty"`
	OnMove        v1alpha1.MovePolicy `json:"onMove,omitempty"`
	Snapshots     []Snapshot          `json:"snapshots,omitempty"`
	Backups       *Backups            `json:"backups,omitempty"`
	RestoreFrom   *RestoreFrom        `json:"restoreFrom,omitempty"`
}

// Network is a network of the catalogue that a machine joins.
type Network struct {
	Name    string             `json:"name"`
	Address v1alpha1.IPAddress `json:"address,omitempty"`
}

// DataDisk is a disk besides the root disk.
type DataDisk struct {
	Name          string        `json:"name"`
	Size          Size          `json:"size,omitempty"`
	ReclaimPolicy ReclaimPolicy `json:"reclaimPolicy"`
}

// ReclaimPolicy says what becomes of a data disk that leaves its machine.
type ReclaimPolicy string

// The reclaim policies.
const (
	Retain ReclaimPolicy = "Retain"
	Delete ReclaimPolicy = "Delete"
)

// Status is the machine as it is. The schema reads it to decide which edits it accepts.
type Status struct {
	IP              string               `json:"ip,omitempty"`
	Host            string               `json:"host,omitempty"`
	State           v1alpha1.DomainState `json:"state,omitempty"`
	RestartRequired bool                 `json:"restartRequired"`
	PendingChanges  []string             `json:"pendingChanges,omitempty"`
	// Image and Location are empty for as long as they may be corrected.
	Image    string `json:"image"`
	Location string `json:"location"`
	// DiskSize and the sizes of DataDisks are those on the host, and 0 for a disk that is not made yet.
	DiskSize  Size       `json:"diskSize,omitempty"`
	DataDisks []DataDisk `json:"dataDisks,omitempty"`
	// Snapshots are those that have been taken, and Backups the good ones, newest first.
	Snapshots []Snapshot                   `json:"snapshots,omitempty"`
	Backups   []v1alpha1.ScheduledSnapshot `json:"backups,omitempty"`
	// Restores are those whose disks the machine has had.
	Restores []RestoreFrom `json:"restores,omitempty"`
	// Rebuilds are the tokens whose root disk the machine has had.
	Rebuilds []string `json:"rebuilds,omitempty"`
	// Applied are the settings with which the machine was last Ready.
	Applied *Settings `json:"applied,omitempty"`
}

// Size is a quantity in JSON as it was written: a string or a number. A resource.Quantity would turn 2048Mi
// into 2Gi, and so change the spec of a composed resource.
type Size string

func sizeOf(text string) Size {
	return Size(`"` + text + `"`)
}

// MarshalJSON writes the size as it was read.
func (s Size) MarshalJSON() ([]byte, error) {
	return []byte(s), nil
}

// UnmarshalJSON keeps the size's text.
func (s *Size) UnmarshalJSON(text []byte) error {
	*s = Size(text)
	return nil
}

func (s Size) String() string {
	return strings.Trim(string(s), `"`)
}

// bytes is 0 for a size that is not given.
func (s Size) bytes() int64 {
	quantity, _ := resource.ParseQuantity(s.String())
	return quantity.Value()
}

// less is false unless both sizes are given.
func (s Size) less(other Size) bool {
	a, errA := resource.ParseQuantity(s.String())
	b, errB := resource.ParseQuantity(other.String())
	return errA == nil && errB == nil && a.Cmp(b) < 0
}

package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MovePolicy says how a machine may be moved to another host.
// +kubebuilder:validation:Enum=Live;LiveOrRestart;Never
type MovePolicy string

// The policies for moves.
const (
	// MoveLive moves a machine only if its guest can keep running, or is off.
	MoveLive MovePolicy = "Live"
	// MoveLiveOrRestart shuts down, moves and starts a machine that cannot move live.
	MoveLiveOrRestart MovePolicy = "LiveOrRestart"
	MoveNever         MovePolicy = "Never"
)

// Migration says how machines move to and from a host.
// +kubebuilder:validation:XValidation:rule="!has(self.tlsName) || (has(self.tls) && self.tls)",message="tlsName needs tls: true"
type Migration struct {
	// Address is where other hosts send running guests to this one, on TCP ports from 49152. Without it, none moves here live.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="isIP(self) ? !ip(self).isUnspecified() && !ip(self).isLoopback() : self.matches('^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$') && !self.matches('^[0-9.]*$')",message="write an IP address or a host name by which the other hosts reach this one, without a scheme or a port"
	Address string `json:"address,omitempty"`

	// TLS encrypts every live move to or from this host. Both hosts then need certificates in /etc/pki/qemu.
	// +optional
	TLS bool `json:"tls,omitempty"`

	// TLSName is the name in this host's certificate. It defaults to address if that is a name, and else to the host's own name.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	TLSName string `json:"tlsName,omitempty"`

	// MaxParallel is how many machines move to or from this host at a time. The default is 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	MaxParallel *int32 `json:"maxParallel,omitempty"`

	// BytesPerSecond bounds a live move from this host: its memory, and each of its disks. The default is no bound.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Ti'))",message="a bare number is bytes: write from 1Mi to 1Ti, such as 500Mi"
	BytesPerSecond *resource.Quantity `json:"bytesPerSecond,omitempty"`

	// ConvergeTimeout is how long a live move from this host may go on once it has sent everything once, or sends nothing. The default is 3m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(s|m|h))+$') && duration(self) >= duration('1s')",message="write a duration of at least 1s, such as 90s or 10m"
	ConvergeTimeout *metav1.Duration `json:"convergeTimeout,omitempty"`
}

// MovePhase is what a move is doing.
type MovePhase string

// The phases of a move, in their order.
const (
	MovePreparing MovePhase = "Preparing"
	// MoveStopping is only for a machine that is restarted.
	MoveStopping  MovePhase = "Stopping"
	MoveCopying   MovePhase = "Copying"
	MoveSwitching MovePhase = "Switching"
	// MoveCleaning removes what the machine has left on its old host.
	MoveCleaning MovePhase = "Cleaning"
	// MoveReturning undoes a move that failed or was called off.
	MoveReturning MovePhase = "Returning"
)

// MoveObservation is a move that has begun and is not over.
type MoveObservation struct {
	// From is the config of the host that the machine leaves.
	// +kubebuilder:validation:MaxLength=253
	From string `json:"from"`

	// To is the config of the host that it goes to.
	// +kubebuilder:validation:MaxLength=253
	To string `json:"to"`

	// Phase is Preparing, Stopping, Copying, Switching, Cleaning or Returning.
	// +kubebuilder:validation:MaxLength=32
	Phase MovePhase `json:"phase"`

	// Progress is how much has been copied, such as 42%.
	// +optional
	// +kubebuilder:validation:MaxLength=8
	Progress string `json:"progress,omitempty"`
}

// TypeMoving is true while a Domain moves, and else says why a move that is wanted has not begun.
const TypeMoving xpv2.ConditionType = "Moving"

// Reasons of the Moving condition.
const (
	ReasonMoveUnderWay xpv2.ConditionReason = "UnderWay"
	// ReasonMoveInterrupted is that of a move that can go neither forward nor back for now.
	ReasonMoveInterrupted xpv2.ConditionReason = "Interrupted"
	ReasonMoveQueued      xpv2.ConditionReason = "Queued"
	ReasonMoveBlocked     xpv2.ConditionReason = "Blocked"
	// ReasonMoveFailed is that of a move that is tried again, and ReasonMoveGivenUp that of one that is not.
	ReasonMoveFailed  xpv2.ConditionReason = "Failed"
	ReasonMoveGivenUp xpv2.ConditionReason = "GivenUp"
	// ReasonMovable is that of a machine on a cordoned host that a drain could move.
	ReasonMovable xpv2.ConditionReason = "Movable"
	ReasonStaying xpv2.ConditionReason = "Staying"
)

// TypeDrained is true once a host with maintenance: Drain has no machine of this cluster.
const TypeDrained xpv2.ConditionType = "Drained"

// Reasons of the Drained condition.
const (
	ReasonDrained      xpv2.ConditionReason = "Drained"
	ReasonDraining     xpv2.ConditionReason = "Draining"
	ReasonDrainBlocked xpv2.ConditionReason = "Blocked"
	ReasonCordoned     xpv2.ConditionReason = "Cordoned"
)

// MaxBlocked is the length at which a drain's list of blocked machines is cut.
const MaxBlocked = 128

// DrainStatus is what a drain has left to do. Under Cordon it is what a drain would meet.
type DrainStatus struct {
	// Remaining counts the machines that are on the host, or are moving to or from it.
	Remaining int64 `json:"remaining"`

	// Blocked are those that cannot move.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Blocked []BlockedMachine `json:"blocked,omitempty"`
}

// BlockedMachine is a Domain that cannot leave its host.
type BlockedMachine struct {
	// Namespace is that of the Domain.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// Name is that of the Domain.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Message gives the causes and their remedies.
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message"`
}

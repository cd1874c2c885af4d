// Package notready has the states that a resource waits in. They are passed as errors, so that any layer can report one.
package notready

import (
	"errors"
	"fmt"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// State is a state to wait in. It sets Ready and causes no backoff: a topic wakes the resource, or a short poll does.
// Its message names the object, the cause and the remedy.
type State struct { //nolint:errname // It is a state, as io.EOF is.
	Reason  xpv2.ConditionReason
	Message string
}

func (s *State) Error() string {
	return s.Message
}

// Because is a State with any reason.
func Because(reason xpv2.ConditionReason, format string, args ...any) *State {
	return &State{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Waiting says that something the resource needs is not usable yet.
func Waiting(format string, args ...any) error {
	return Because(v1alpha1.ReasonWaitingForDependency, format, args...)
}

// Conflict says that something belongs to someone else. From the Observe of a deleting resource, it lets the resource go.
func Conflict(format string, args ...any) error {
	return Because(v1alpha1.ReasonConflict, format, args...)
}

// Invalid says that the spec cannot be carried out as it is.
func Invalid(format string, args ...any) error {
	return Because(v1alpha1.ReasonInvalid, format, args...)
}

// Lost says that data is gone from the host. From the Observe of a deleting resource, it leads on to Delete.
func Lost(format string, args ...any) error {
	return Because(v1alpha1.ReasonLost, format, args...)
}

// InUse says that the object cannot be deleted yet, and names its users.
func InUse(format string, args ...any) error {
	return Because(v1alpha1.ReasonInUse, format, args...)
}

// Of gives the state that an error stands for, or nil for a failure that is worth a retry.
func Of(err error) *State {
	if state, ok := errors.AsType[*State](err); ok {
		return &State{Reason: state.Reason, Message: err.Error()}
	}
	if unreachable, ok := errors.AsType[*hypervisor.UnreachableError](err); ok {
		return &State{Reason: v1alpha1.ReasonHostUnreachable, Message: unreachable.Error()}
	}
	if stuck, ok := errors.AsType[*hypervisor.PoolStuckError](err); ok {
		return &State{Reason: v1alpha1.ReasonPoolUnresponsive, Message: stuck.Error()}
	}
	if errors.Is(err, owner.ErrUnreadable) || hypervisor.IsBadDefinition(err) {
		return &State{Reason: v1alpha1.ReasonInvalid, Message: err.Error()}
	}
	return nil
}

// Is says whether an error stands for a state with that reason.
func Is(err error, reason xpv2.ConditionReason) bool {
	state := Of(err)
	return state != nil && state.Reason == reason
}

// List joins names for a message, and counts those beyond the first few.
func List(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

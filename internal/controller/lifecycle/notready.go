package lifecycle

import (
	"errors"
	"fmt"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// NotReady is a state to wait in, passed as an error.
type NotReady = notready.State //nolint:errname // It is a state, as io.EOF is.

// The states of package notready, under the names that the kinds use.
var (
	Because  = notready.Because
	Waiting  = notready.Waiting
	Conflict = notready.Conflict
	Invalid  = notready.Invalid
	Lost     = notready.Lost
	InUse    = notready.InUse
)

// List joins names for a message, and counts those beyond the first few.
func List(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// AsNotReady gives the state that an error stands for, or nil for a failure that is worth a retry.
func AsNotReady(err error) *NotReady {
	if state, ok := errors.AsType[*NotReady](err); ok {
		return &NotReady{Reason: state.Reason, Message: err.Error()}
	}
	if unreachable, ok := errors.AsType[*hypervisor.UnreachableError](err); ok {
		return &NotReady{Reason: v1alpha1.ReasonHostUnreachable, Message: unreachable.Error()}
	}
	if stuck, ok := errors.AsType[*hypervisor.PoolStuckError](err); ok {
		return &NotReady{Reason: v1alpha1.ReasonPoolUnresponsive, Message: stuck.Error()}
	}
	if errors.Is(err, owner.ErrUnreadable) || hypervisor.IsBadDefinition(err) {
		return &NotReady{Reason: v1alpha1.ReasonInvalid, Message: err.Error()}
	}
	return nil
}

func hasReason(err error, reason xpv2.ConditionReason) bool {
	state := AsNotReady(err)
	return state != nil && state.Reason == reason
}

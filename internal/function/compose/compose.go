// Package compose decides which Domain, Volumes and Snapshots a claim has, and what it reports. It is pure.
//
// A claim here is either kind that a team can write: a VirtualMachine, through its composite, or an Instance.
package compose

import (
	"encoding/json"
	"fmt"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Input is all that a composition depends on.
type Input struct {
	Claim    Claim
	Observed Observed
	// Catalogue is the data of the platform's EnvironmentConfig. It is empty if there is none.
	Catalogue json.RawMessage
	// Groups has the answer to an earlier result's NeededGroup, by name. It is nil for a group that does not exist.
	Groups map[string]*v1alpha1.HostGroup
}

// Result is what a claim is to have and to show.
type Result struct {
	Desired Desired
	// Frozen says that the claim's resources cannot be composed, and must stay as they are.
	Frozen bool
	// Unready are the resources that the claim waits for.
	Unready []Key
	Status  Status
	// Condition is MachineReady. The claim is Ready if its reason is Available.
	Condition Condition
	// Warnings are about the catalogue, for the platform team.
	Warnings []string
	// NeededGroup names the HostGroup that the result depends on, if any.
	NeededGroup string
}

// TypeMachineReady is the condition that says why a claim is not Ready.
const TypeMachineReady xpv2.ConditionType = "MachineReady"

// The reasons of MachineReady, beside those of a Domain or Volume.
const (
	ReasonUpdating         xpv2.ConditionReason = "Updating"
	ReasonNoCatalogue      xpv2.ConditionReason = "NoCatalogue"
	ReasonInvalidCatalogue xpv2.ConditionReason = "InvalidCatalogue"
	ReasonUnknownLocation  xpv2.ConditionReason = "UnknownLocation"
	ReasonUnknownImage     xpv2.ConditionReason = "UnknownImage"
	ReasonUnknownNetwork   xpv2.ConditionReason = "UnknownNetwork"
	ReasonForeignResource  xpv2.ConditionReason = "ForeignResource"
)

// Condition is a reason of MachineReady, and a message in the claim's words.
type Condition struct {
	Reason  xpv2.ConditionReason
	Message string
}

func because(reason xpv2.ConditionReason, format string, args ...any) *Condition {
	return &Condition{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// combine gives the first problem's reason with the messages of all, or nil if there is none.
func combine(problems ...*Condition) (all *Condition) {
	for _, problem := range problems {
		switch {
		case problem == nil:
		case all == nil:
			all = problem
		case !strings.Contains(all.Message, problem.Message):
			all = because(all.Reason, "%s; %s", all.Message, problem.Message)
		}
	}
	return all
}

// Compose places a machine, renders its resources and reports on them.
// A mistake in one field holds back that field alone: the rest of the claim, and so a reclaimPolicy, still takes effect.
func Compose(in Input) Result {
	offers := readCatalogue(in)
	placed := place(in.Claim, in.Observed, offers)
	store, storeProblem := offers.store(in.Claim, in.Observed)
	result := Result{Warnings: offers.warnings, NeededGroup: offers.neededGroup}
	if placed.placement == nil {
		result.Frozen = len(in.Observed.keys())+len(in.Observed.Snapshots) > 0 || in.Observed.Schedule != nil
		result.Condition = *placed.problem
		result.Status = unplacedStatus(in.Claim)
		return result
	}
	placed.problem = combine(placed.problem, checkSpreadGroup(in.Claim.Spec, placed.placement), storeProblem)
	m := machine{claim: in.Claim, spec: in.Claim.Spec, observed: in.Observed, decision: placed, store: store}
	result.Desired = m.render()
	result.Unready, result.Condition = m.readiness(result.Desired)
	result.Status = m.status(result.Desired, result.Condition.Reason == xpv2.ReasonAvailable)
	return result
}

// machine is a claim that has a placement.
type machine struct {
	decision

	claim    Claim
	spec     Spec
	observed Observed
	store    store
}

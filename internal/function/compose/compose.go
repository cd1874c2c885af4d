// Package compose decides which Domain, Volumes and Snapshots a claim has, and what it reports. It is pure.
//
// A claim here is either kind that a team can write: a VirtualMachine, through its composite, or an Instance.
package compose

import (
	"cmp"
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
	ReasonUpdating          xpv2.ConditionReason = "Updating"
	ReasonNoCatalogue       xpv2.ConditionReason = "NoCatalogue"
	ReasonInvalidCatalogue  xpv2.ConditionReason = "InvalidCatalogue"
	ReasonUnknownLocation   xpv2.ConditionReason = "UnknownLocation"
	ReasonUnknownImage      xpv2.ConditionReason = "UnknownImage"
	ReasonUnknownNetwork    xpv2.ConditionReason = "UnknownNetwork"
	ReasonLimitExceeded     xpv2.ConditionReason = "LimitExceeded"
	ReasonProtectionMissing xpv2.ConditionReason = "ProtectionMissing"
	ReasonForeignResource   xpv2.ConditionReason = "ForeignResource"
)

// Condition is a reason of MachineReady, and a message in the claim's words.
type Condition struct {
	Reason  xpv2.ConditionReason `json:"reason"`
	Message string               `json:"message"`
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
	offers.review(in.Claim.Spec)
	m := machine{claim: in.Claim, spec: in.Claim.Spec, observed: in.Observed}
	m.decision = m.place(offers)
	var storeProblem, limitProblem, logProblem, networkProblem *Condition
	m.store, storeProblem = offers.store(in.Claim, in.Observed)
	if m.placement != nil {
		m.spec, limitProblem = m.withinLimits(offers, m.location())
		m.spec.ConsoleLogSecretName, logProblem = offers.consoleLog(m.location(), m.spec.ConsoleLogSecretName)
		m.interfaces, networkProblem = m.planInterfaces(offers)
	}
	m.problem = combine(m.problem, limitProblem, logProblem, networkProblem)
	result := Result{Warnings: offers.warnings, NeededGroup: offers.neededGroup}
	// A Domain that does not exist has no earlier size to stay at.
	if m.placement == nil || (limitProblem != nil && in.Observed.Domain == nil) {
		result.Frozen = len(in.Observed.keys())+len(in.Observed.Snapshots) > 0 || in.Observed.Schedule != nil
		result.Condition = *m.problem
		result.Status = unplacedStatus(in.Claim)
		return result
	}
	m.problem = combine(m.problem, checkSpreadGroup(m.spec, m.placement), storeProblem)
	result.Desired = m.render()
	result.Unready, result.Condition = m.readiness(result.Desired)
	result.Status = m.status(result.Desired, result.Condition.Reason == xpv2.ReasonAvailable)
	return result
}

// machine is a claim with what has been decided about it.
type machine struct {
	decision

	claim Claim
	// spec is the claim's, less any growth beyond a limit, and less a console log that is not offered.
	spec       Spec
	observed   Observed
	store      store
	interfaces []v1alpha1.Interface
}

// location is where the machine is, which a refused correction leaves as it was.
func (m machine) location() string {
	return cmp.Or(m.placement.LocationName, m.spec.Location)
}

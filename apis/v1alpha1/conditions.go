package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// Reasons for which a resource is not Ready, beside Crossplane's own.
const (
	ReasonWaitingForDependency xpv2.ConditionReason = "WaitingForDependency"
	ReasonImporting            xpv2.ConditionReason = "Importing"
	ReasonWaitingForAddress    xpv2.ConditionReason = "WaitingForAddress"
	ReasonStartFailed          xpv2.ConditionReason = "StartFailed"
	ReasonConflict             xpv2.ConditionReason = "Conflict"
	ReasonInUse                xpv2.ConditionReason = "InUse"
	ReasonInvalid              xpv2.ConditionReason = "Invalid"
	ReasonLost                 xpv2.ConditionReason = "Lost"
	ReasonHostUnreachable      xpv2.ConditionReason = "HostUnreachable"
	ReasonPoolUnresponsive     xpv2.ConditionReason = "PoolUnresponsive"
	ReasonSecretNotWritten     xpv2.ConditionReason = "SecretNotWritten"
	ReasonUnschedulable        xpv2.ConditionReason = "Unschedulable"
	ReasonQuotaExceeded        xpv2.ConditionReason = "QuotaExceeded"
)

// Condition types beside Ready and Synced.
const (
	// TypeRestartRequired lists the fields of a Domain or Network that wait for a restart.
	TypeRestartRequired xpv2.ConditionType = "RestartRequired"
	// TypeAgentConnected says whether a Domain's guest agent is connected.
	TypeAgentConnected xpv2.ConditionType = "AgentConnected"
)

// Reasons of the RestartRequired condition.
const (
	ReasonChangesPending   xpv2.ConditionReason = "ChangesPending"
	ReasonNoChangesPending xpv2.ConditionReason = "NoChangesPending"
)

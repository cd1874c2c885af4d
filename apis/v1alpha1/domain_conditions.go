package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// TypeDiskMoved lists a Domain's disks that were moved on the host, and so are not where the spec says.
const TypeDiskMoved xpv2.ConditionType = "DiskMoved"

// Reasons of the DiskMoved condition.
const (
	ReasonMovedOnHost xpv2.ConditionReason = "MovedOnHost"
	ReasonAsDeclared  xpv2.ConditionReason = "AsDeclared"
)

// TypeAddressRefused is true for a tenant's Domain that asks for an address or a name that another tenant had when it asked.
const TypeAddressRefused xpv2.ConditionType = "AddressRefused"

// Reasons of the AddressRefused condition.
const (
	ReasonOtherTenant xpv2.ConditionReason = "OtherTenant"
	ReasonSpecChanged xpv2.ConditionReason = "SpecChanged"
)

// AnnotationStartHere lets a Domain that has left its host be defined and started there again.
// Its value is the one that the Ready condition gives, so it acts once.
const AnnotationStartHere = Group + "/start-here"

// AnnotationClaim is the name of the claim that a Domain belongs to. Its metrics carry that.
const AnnotationClaim = Group + "/claim"

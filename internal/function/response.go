package function

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
)

func isReady(result compose.Result) bool {
	return result.Condition.Reason == xpv2.ReasonAvailable
}

// writeCondition adds MachineReady, and the warnings about the catalogue.
func writeCondition(rsp *fnv1.RunFunctionResponse, result compose.Result) {
	set := response.ConditionFalse
	if isReady(result) {
		set = response.ConditionTrue
	}
	set(rsp, string(compose.TypeMachineReady), string(result.Condition.Reason)).WithMessage(result.Condition.Message).TargetCompositeAndClaim()
	for _, warning := range result.Warnings {
		response.Warning(rsp, errors.New(warning)).WithReason(string(compose.ReasonInvalidCatalogue)).TargetCompositeAndClaim()
	}
}

// requireGroup has Crossplane look up a HostGroup, call the function again with it, and watch it.
func requireGroup(rsp *fnv1.RunFunctionResponse, name string) {
	rsp.Requirements = &fnv1.Requirements{Resources: map[string]*fnv1.ResourceSelector{groupRequirement + name: {
		ApiVersion: v1alpha1.SchemeGroupVersion.String(), Kind: v1alpha1.HostGroupGroupVersionKind.Kind,
		Match: &fnv1.ResourceSelector_MatchName{MatchName: name},
	}}}
}

// writeDesired adds the claim's status, secret and resources to what earlier steps of the pipeline have composed.
func writeDesired(rsp *fnv1.RunFunctionResponse, req *fnv1.RunFunctionRequest, claim compose.Claim, result compose.Result) error {
	composite, err := encode(struct {
		Status compose.Status `json:"status"`
	}{result.Status})
	if err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	// A Ready machine leaves the claim's readiness to its resources, among which other steps may have some.
	if !isReady(result) {
		composite.Ready = fnv1.Ready_READY_FALSE
	}
	if !claim.IsInstance() {
		composite.ConnectionDetails = req.GetObserved().GetResources()[string(compose.KeyMachine)].GetConnectionDetails()
	}
	resources := rsp.GetDesired().GetResources()
	if resources == nil {
		resources = map[string]*fnv1.Resource{}
	}
	rsp.Desired = &fnv1.State{Composite: composite, Resources: resources}

	add := func(key compose.Key, value any) error {
		resource, err := encode(value)
		if err != nil {
			return fmt.Errorf("write the composed resource %s: %w", key, err)
		}
		resource.Ready = fnv1.Ready_READY_TRUE
		if slices.Contains(result.Unready, key) {
			resource.Ready = fnv1.Ready_READY_FALSE
		}
		resources[string(key)] = resource
		return nil
	}
	for key, volume := range result.Desired.Volumes {
		if err := add(key, volume); err != nil {
			return err
		}
	}
	for key, snapshot := range result.Desired.Snapshots {
		if err := add(key, snapshot); err != nil {
			return err
		}
	}
	if schedule := result.Desired.Schedule; schedule != nil {
		if err := add(compose.KeyBackups, schedule); err != nil {
			return err
		}
	}
	if result.Desired.Domain == nil {
		return nil
	}
	return add(compose.KeyMachine, result.Desired.Domain)
}

// writeChoices sets the status of a Catalogue, which composes nothing.
func writeChoices(rsp *fnv1.RunFunctionResponse, req *fnv1.RunFunctionRequest, choices compose.Choices) error {
	// A team can edit resourceRefs, and Crossplane would delete what they name.
	if len(req.GetObserved().GetResources()) > 0 {
		return errors.New("a Catalogue has no resources: remove spec.crossplane.resourceRefs")
	}
	composite, err := encode(struct {
		Status compose.Choices `json:"status"`
	}{choices})
	if err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	rsp.Desired = &fnv1.State{Composite: composite}
	return nil
}

func encode(value any) (*fnv1.Resource, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	resource := &fnv1.Resource{Resource: &structpb.Struct{}}
	return resource, resource.GetResource().UnmarshalJSON(text)
}

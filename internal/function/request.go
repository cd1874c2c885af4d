package function

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"
	"google.golang.org/protobuf/types/known/structpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
)

// catalogueRequirement is the name under which a Composition's step requires the EnvironmentConfig.
const catalogueRequirement = "catalogue"

// groupRequirement, followed by its name, is the name under which the function requires a HostGroup.
const groupRequirement = "hostGroup:"

// readRequest gives the typed input, or a condition about an observed resource that is no part of a machine.
func readRequest(req *fnv1.RunFunctionRequest) (in compose.Input, foreign *compose.Condition, err error) {
	if err := decode(req.GetObserved().GetComposite().GetResource(), &in.Claim); err != nil {
		return in, nil, fmt.Errorf("read the composite: %w", err)
	}
	for _, item := range req.GetRequiredResources()[catalogueRequirement].GetItems() {
		var config struct {
			Data json.RawMessage `json:"data"`
		}
		if err := decode(item.GetResource(), &config); err != nil {
			return in, nil, fmt.Errorf("read the catalogue: %w", err)
		}
		in.Catalogue = config.Data
	}
	if in.Groups, err = readGroups(req); err != nil {
		return in, nil, err
	}

	resources := req.GetObserved().GetResources()
	in.Observed.Volumes, in.Observed.Snapshots = map[compose.Key]*compose.ObservedVolume{}, map[compose.Key]*compose.ObservedSnapshot{}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		key, resource := compose.Key(name), resources[name].GetResource()
		fields := resource.GetFields()
		kind := metav1.TypeMeta{APIVersion: fields["apiVersion"].GetStringValue(), Kind: fields["kind"].GetStringValue()}
		switch gk := kind.GroupVersionKind().GroupKind(); {
		case gk == v1alpha1.DomainGroupVersionKind.GroupKind() && key == compose.KeyMachine:
			in.Observed.Addresses = string(resources[name].GetConnectionDetails()["addresses"])
			err = decode(resource, &in.Observed.Domain)
		case gk == v1alpha1.SnapshotScheduleGroupVersionKind.GroupKind() && key == compose.KeyBackups:
			err = decode(resource, &in.Observed.Schedule)
		case gk == v1alpha1.SnapshotGroupVersionKind.GroupKind() && key.IsSnapshot():
			in.Observed.Snapshots[key] = &compose.ObservedSnapshot{}
			err = decode(resource, in.Observed.Snapshots[key])
		case gk == v1alpha1.VolumeGroupVersionKind.GroupKind() && key != compose.KeyMachine && !key.IsSnapshot():
			in.Observed.Volumes[key] = &compose.ObservedVolume{}
			err = decode(resource, in.Observed.Volumes[key])
		default:
			// A team can edit its Instance's resourceRefs. Only kinds that it cannot write are believed.
			return in, &compose.Condition{Reason: compose.ReasonForeignResource, Message: fmt.Sprintf("%s %q is not part of a machine: remove it from resourceRefs",
				kind.Kind, fields["metadata"].GetStructValue().GetFields()["name"].GetStringValue())}, nil
		}
		if err != nil {
			return in, nil, fmt.Errorf("read the composed resource %s: %w", key, err)
		}
	}
	return in, nil, nil
}

// readGroups gives the HostGroups that Crossplane has looked up, with nil for one that it did not find.
func readGroups(req *fnv1.RunFunctionRequest) (map[string]*v1alpha1.HostGroup, error) {
	groups := map[string]*v1alpha1.HostGroup{}
	for requirement, found := range req.GetRequiredResources() {
		name, isGroup := strings.CutPrefix(requirement, groupRequirement)
		if !isGroup {
			continue
		}
		var group *v1alpha1.HostGroup
		for _, item := range found.GetItems() {
			if err := decode(item.GetResource(), &group); err != nil {
				return nil, fmt.Errorf("read the location's HostGroup: %w", err)
			}
		}
		groups[name] = group
	}
	return groups, nil
}

// decode goes through encoding/json, which writes a whole number without the exponent that protojson may give it.
func decode[T any](from *structpb.Struct, to *T) error {
	text, err := json.Marshal(from.AsMap())
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

// ttl is how soon Crossplane composes a claim again when no event causes it. A claim can shorten it with either annotation.
func ttl(claim compose.Claim) time.Duration {
	text := cmp.Or(claim.Annotations["compute.libvirt.crossplane.io/ttl"], claim.Annotations["gotemplating.fn.crossplane.io/ttl"])
	if asked, err := time.ParseDuration(text); err == nil && asked > 0 {
		return min(asked, response.DefaultTTL)
	}
	return response.DefaultTTL
}

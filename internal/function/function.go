// Package function is the composition function behind VirtualMachine, Instance and Catalogue. It reads Crossplane's request
// into types, has package compose decide, and writes the response.
package function

import (
	"context"
	"errors"
	"log/slog"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"

	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
)

// kindCatalogue is the composite that shows a team what it may choose from.
const kindCatalogue = "Catalogue"

// Function is the composition function.
type Function struct {
	fnv1.UnimplementedFunctionRunnerServiceServer

	Log *slog.Logger
}

// RunFunction composes one claim. Crossplane deletes what a response leaves out, and changes nothing after a fatal one.
func (f *Function) RunFunction(_ context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	in, foreign, err := readRequest(req)
	rsp := response.To(req, ttl(in.Claim))
	if err != nil {
		response.Fatal(rsp, err)
		return rsp, nil
	}

	if in.Claim.Kind == kindCatalogue {
		if err := writeChoices(rsp, req, compose.Choose(in)); err != nil {
			response.Fatal(rsp, err)
		}
		return rsp, nil
	}

	result := compose.Result{Frozen: true}
	if foreign != nil {
		result.Condition = *foreign
	} else {
		result = compose.Compose(in)
	}
	f.Log.Debug("Composed", "kind", in.Claim.Kind, "namespace", in.Claim.Namespace, "name", in.Claim.Name, "reason", result.Condition.Reason)

	writeCondition(rsp, result)
	if result.NeededGroup != "" {
		requireGroup(rsp, result.NeededGroup)
	}
	if result.Frozen {
		response.Fatal(rsp, errors.New(result.Condition.Message))
	} else if err := writeDesired(rsp, req, in.Claim, result); err != nil {
		response.Fatal(rsp, err)
	}
	return rsp, nil
}

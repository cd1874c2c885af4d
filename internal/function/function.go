// Package function composes a VirtualMachine or an Instance into a Domain and its Volumes.
package function

import (
	"log/slog"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
)

// Function is the composition function.
type Function struct {
	fnv1.UnimplementedFunctionRunnerServiceServer

	Log *slog.Logger
}

package controlplane

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// FunctionName is what the checkout's Compositions call the composition function.
const FunctionName = "function-libvirt"

const functionService = "function"

const namespaceManifest = `{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}`

// StartCrossplane is InstallCrossplane and then RunCrossplane.
func (c Cluster) StartCrossplane(ctx context.Context, flags ...string) error {
	if err := c.InstallCrossplane(ctx); err != nil {
		return err
	}
	return c.RunCrossplane(ctx, flags...)
}

// InstallCrossplane creates Crossplane's namespace, CRDs and certificates.
func (c Cluster) InstallCrossplane(ctx context.Context) error {
	if err := c.Apply(ctx, "---\n"+namespaceManifest, "--filename", "-"); err != nil {
		return err
	}
	// The first try can fail, because it uses a CRD that it has only just created.
	return process.Await(ctx, func(ctx context.Context) error {
		cmd := process.Command(ctx, "crossplane", "core", "init", "--enable-webhooks=false", "--activation=*",
			"--cr-ds-path="+layout.CrossplaneCRDs+"/", "--tlsca-secret-name=crossplane-root-ca",
			"--tls-server-secret-name=crossplane-tls-server", "--tls-client-secret-name=crossplane-tls-client")
		cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig())
		_, err := process.Output(cmd)
		return err
	})
}

// RunCrossplane starts Crossplane, with flags added to "crossplane core start". The lab has no kubelet,
// so Crossplane makes no Deployments for packages unless a flag tells it to.
func (c Cluster) RunCrossplane(ctx context.Context, flags ...string) error {
	packages := filepath.Join(c.Dir, "xpkg")
	if err := os.MkdirAll(packages, 0o755); err != nil {
		return err
	}
	return process.Service{
		Name: c.Prefix + "crossplane",
		Env:  []string{"KUBECONFIG=" + c.Kubeconfig()},
		Argv: append([]string{
			"crossplane", "core", "start", "--enable-webhooks=false", "--package-runtime=External",
			// At the default, a few quick edits of a claim make Crossplane slow it down for minutes.
			"--circuit-breaker-burst=1000",
			// With the default of 100, Crossplane answers each change of a claim by itself, and writes half as much again.
			"--max-concurrent-reconciles=5",
			"--tls-client-certs-dir=" + c.pki("crossplane"), "--xpkg-cache-dir=" + packages,
			"--metrics-port=" + c.port(crossplaneMetricsPort), "--health-probe-port=" + c.port(crossplaneHealthPort),
		}, flags...),
		Ready: process.Answers("http://" + c.address(crossplaneHealthPort) + "/readyz"),
	}.Start(ctx)
}

// FunctionEndpoint is where Crossplane reaches the function.
func (c Cluster) FunctionEndpoint() string { return c.address(functionPort) }

// StartFunction starts the composition function that the lab has built from the checkout.
func (c Cluster) StartFunction(ctx context.Context) error {
	return process.Service{
		Name: c.Prefix + functionService,
		Argv: []string{
			layout.Bin + "/function", "--address=" + c.FunctionEndpoint(), "--tls-certs-dir=" + c.pki("function"),
			"--metrics-bind-address=" + c.address(functionMetricsPort),
		},
		Ready: process.Answers("http://" + c.address(functionMetricsPort) + "/metrics"),
	}.Start(ctx)
}

// StartOtherFunction starts another project's function in the place of the checkout's.
func (c Cluster) StartOtherFunction(ctx context.Context, program string) error {
	return process.Service{
		Name: c.Prefix + functionService,
		Argv: []string{layout.Bin + "/" + program, "--address=" + c.FunctionEndpoint(), "--tls-certs-dir=" + c.pki("function")},
	}.Start(ctx)
}

// functionFormat is a FunctionRevision for a function that runs outside the cluster. It is paused,
// so that the package manager neither fetches its image nor changes its status.
const functionFormat = `apiVersion: pkg.crossplane.io/v1
kind: FunctionRevision
metadata:
  name: %[1]s
  labels: {pkg.crossplane.io/package: %[1]s}
  annotations: {crossplane.io/paused: "true"}
spec: {desiredState: Active, revision: 1, image: "lab.invalid/function:v0"}
status: {endpoint: %[2]q, capabilities: [composition]}
`

// RegisterFunction tells Crossplane to call the lab's function for Compositions that name it.
func (c Cluster) RegisterFunction(ctx context.Context, name string) error {
	manifest := fmt.Sprintf(functionFormat, name, c.FunctionEndpoint())
	if err := c.Apply(ctx, manifest, "--filename", "-"); err != nil {
		return err
	}
	return c.Apply(ctx, manifest, "--subresource", "status", "--filename", "-")
}

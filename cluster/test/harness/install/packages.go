package install

import (
	"errors"
	"fmt"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The names that Crossplane gives the provider and the function when it installs them as dependencies.
const (
	ProviderName = "lab-provider-libvirt"
	FunctionName = "lab-function-libvirt"
)

// HostSocket names the DeploymentRuntimeConfig that AllowHostSocket applies.
const HostSocket = "libvirt-host-socket"

// AllowHostSocket lets a Provider whose runtimeConfigRef is HostSocket reach the host at qemu:///system.
func (c *Cluster) AllowHostSocket() {
	c.t.Helper()
	// libvirt refuses a local client whose user it cannot name. This host has an /etc of its own.
	c.Output("groupadd", "--non-unique", "--gid=2000", "provider-libvirt")
	c.Output("useradd", "--non-unique", "--uid=2000", "--gid=2000", "--system", "--no-log-init", "provider-libvirt")
	c.ApplyFile("examples/operations/host-socket.yaml")
}

// InstallConfigurationAlone installs a Configuration and leaves its dependencies to Crossplane. The provider gets the host's socket.
func (c *Cluster) InstallConfigurationAlone(reference string) {
	c.t.Helper()
	c.ApplyText(`apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata: {name: provider-libvirt}
spec:
  matchImages: [{prefix: "` + layout.RegistryPath + `/provider-libvirt"}]
  runtime: {configRef: {name: ` + HostSocket + `}}`)
	c.SetConfiguration(reference)
	c.AwaitConfiguration()
}

// AwaitConfiguration waits until a new Configuration serves claims. Then it starts the garbage collector, which
// would take up to 30 s to notice a kind that came later.
func (c *Cluster) AwaitConfiguration() {
	c.t.Helper()
	c.AwaitPackages()
	c.Await("Established", "managedresourcedefinitions", "--all")
	c.Await("Offered", "xrd/xvirtualmachines.compute.libvirt.crossplane.io")
	harness.Must(c.t, c.StartControllers(c.t.Context()))
}

// SetProvider installs a Provider with the host's socket, or changes its version.
func (c *Cluster) SetProvider(name, reference string) {
	c.t.Helper()
	c.ApplyText(`apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata: {name: ` + name + `}
spec: {package: "` + reference + `", runtimeConfigRef: {name: ` + HostSocket + `}}`)
}

// SetFunction installs the Function, or changes its version.
func (c *Cluster) SetFunction(reference string) {
	c.t.Helper()
	c.ApplyText(`apiVersion: pkg.crossplane.io/v1
kind: Function
metadata: {name: ` + FunctionName + `}
spec: {package: "` + reference + `"}`)
}

// SetConfiguration installs the Configuration, or changes its version.
func (c *Cluster) SetConfiguration(reference string) {
	c.t.Helper()
	c.ApplyText(`apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata: {name: configuration-libvirt}
spec: {package: "` + reference + `"}`)
}

// AwaitPackages runs the packages' pods, and waits until every package is healthy at the version
// that it asks for, no earlier version runs, and the API server has the kinds of those versions.
func (c *Cluster) AwaitPackages() {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		revisions, err := c.healthyRevisions()
		deployments := c.syncPods()
		if err != nil {
			return err
		}
		for _, deployment := range deployments {
			if !slices.Contains(revisions, deployment.OwnerReferences[0].Name) {
				return fmt.Errorf("the replaced revision still has the Deployment %s", deployment.Name)
			}
			if *deployment.Spec.Replicas == 0 {
				return fmt.Errorf("%s waits for one of its kinds to be activated", deployment.Name)
			}
		}
		return errors.Join(
			c.established(schema.GroupVersionKind{Group: "apiextensions.crossplane.io", Version: "v1alpha1", Kind: "ManagedResourceDefinition"}),
			c.established(schema.GroupVersionKind{Group: "apiextensions.crossplane.io", Version: "v2", Kind: "CompositeResourceDefinition"}))
	})
}

// healthyRevisions returns the current revision of each package, or why one is not healthy.
func (c *Cluster) healthyRevisions() ([]string, error) {
	var (
		packages  []pkgv1.Package
		revisions []pkgv1.PackageRevision
		names     []string
	)
	for _, list := range []pkgv1.PackageRevisionList{&pkgv1.ProviderRevisionList{}, &pkgv1.FunctionRevisionList{}, &pkgv1.ConfigurationRevisionList{}} {
		harness.Must(c.t, c.Client.List(c.t.Context(), list))
		revisions = append(revisions, list.GetRevisions()...)
	}
	// Packages are read second, so that they include the dependencies of each healthy revision.
	for _, list := range []pkgv1.PackageList{&pkgv1.ProviderList{}, &pkgv1.FunctionList{}, &pkgv1.ConfigurationList{}} {
		harness.Must(c.t, c.Client.List(c.t.Context(), list))
		packages = append(packages, list.GetPackages()...)
	}
	for _, p := range packages {
		i := slices.IndexFunc(revisions, func(r pkgv1.PackageRevision) bool {
			return r.GetName() == p.GetCurrentRevision() && r.GetSource() == p.GetSource() && r.GetDesiredState() == pkgv1.PackageRevisionActive
		})
		if i < 0 {
			return nil, fmt.Errorf("%s has no active revision: %s", p.GetSource(), p.GetCondition(pkgv1.TypeInstalled).Message)
		}
		if health := pkgv1.PackageHealth(revisions[i]); health.Status != corev1.ConditionTrue {
			return nil, fmt.Errorf("%s is not healthy: %s", p.GetSource(), health.Message)
		}
		names = append(names, revisions[i].GetName())
	}
	return names, nil
}

// established returns an error while Crossplane has not applied the latest generation of each definition of a kind.
func (c *Cluster) established(kind schema.GroupVersionKind) error {
	for _, definition := range c.List(kind) {
		condition := definition.Status.GetCondition("Established")
		if condition.ObservedGeneration != definition.Generation || condition.Status != corev1.ConditionTrue && condition.Reason != inactive {
			return fmt.Errorf("%s is not established at generation %d: %+v", definition, definition.Generation, condition)
		}
	}
	return nil
}

// inactive is the reason of a managed kind that no policy activates.
const inactive xpv2.ConditionReason = "InactiveManagedResource"

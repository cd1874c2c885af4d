// Package product installs the provider and its claim in the lab, from the checkout.
package product

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// ProviderService is the name of the provider among the lab's services.
const ProviderService = "provider"

const defaultConfig = `apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec:
  uri: qemu:///system
  allowedNamespaces: ["*"]
  # /dev/kvm can exist and not work, in nested machines above all.
  virtType: qemu
`

// Provider is the provider as the lab runs it. The long poll leaves all waking to events.
func Provider() process.Service {
	return process.Service{
		Name: ProviderService,
		Argv: []string{
			layout.Bin + "/provider", "run", "--poll=1h", "--deny-networks=link-local", "--image-dir=" + layout.WWW,
			"--metrics-bind-address=" + layout.ProviderMetricsAddress, "--health-probe-bind-address=" + layout.ProviderHealthAddress,
		},
		Ready: process.Answers("http://" + layout.ProviderHealthAddress + "/readyz"),
	}
}

// InstallProvider applies the CRDs and the default config, starts the provider and waits until it is connected.
func InstallProvider(ctx context.Context, c controlplane.Cluster) error {
	if err := c.Apply(ctx, "", "--filename", layout.Checkout+"/package/provider/crds"); err != nil {
		return err
	}
	if err := c.Apply(ctx, defaultConfig, "--filename", "-"); err != nil {
		return err
	}
	if err := Provider().Start(ctx); err != nil {
		return err
	}
	return await(ctx, c, "Ready", "clusterproviderconfig/default")
}

// InstallConfiguration applies the XRDs and Compositions, and waits until their kinds are served.
func InstallConfiguration(ctx context.Context, c controlplane.Cluster) error {
	if err := c.Apply(ctx, "", "--filename", layout.Checkout+"/package/configuration/apis",
		"--filename", layout.Checkout+"/package/configuration/deletion.yaml"); err != nil {
		return err
	}
	if err := await(ctx, c, "Established", "xrd", "--all"); err != nil {
		return err
	}
	return await(ctx, c, "Offered", "xrd/xvirtualmachines.compute.libvirt.crossplane.io")
}

func await(ctx context.Context, c controlplane.Cluster, condition string, what ...string) error {
	_, err := c.Kubectl(ctx, "", append([]string{"wait", "--timeout=3m", "--for=condition=" + condition}, what...)...)
	return err
}

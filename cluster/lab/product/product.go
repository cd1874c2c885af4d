// Package product installs the provider and the Compositions in the lab, from the checkout.
package product

import (
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// ProviderService is the name of the provider among the lab's services.
const ProviderService = "provider"

// DeletionRules is the file in the checkout that users apply beside the configuration, since a package cannot hold its kinds.
const DeletionRules = "package/configuration/deletion.yaml"

const defaultConfig = `apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec:
  uri: qemu:///system
  allowedNamespaces: ["*"]
  # /dev/kvm can exist and not work, in nested machines above all.
  virtType: qemu
`

// Provider is the provider as the lab runs it. With so long a poll interval, only events cause reconciles.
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

// InstallConfiguration applies the XRDs, the Compositions and the deletion rules, and waits until their kinds are served.
func InstallConfiguration(ctx context.Context, c controlplane.Cluster) error {
	if err := c.Apply(ctx, "", "--filename", layout.Checkout+"/package/configuration/apis", "--filename", layout.Checkout+"/"+DeletionRules); err != nil {
		return err
	}
	return AwaitConfiguration(ctx, c)
}

// AwaitConfiguration waits until the kinds of the XRDs are served.
func AwaitConfiguration(ctx context.Context, c controlplane.Cluster) error {
	if err := await(ctx, c, "Established", "xrd", "--all"); err != nil {
		return err
	}
	return await(ctx, c, "Offered", "xrd/xvirtualmachines.compute.libvirt.crossplane.io")
}

func await(ctx context.Context, c controlplane.Cluster, condition string, what ...string) error {
	_, err := c.Kubectl(ctx, "", append([]string{"wait", "--timeout=3m", "--for=condition=" + condition}, what...)...)
	if err != nil {
		// Crossplane says only in an event why it cannot serve an XRD.
		warnings, _ := c.Kubectl(ctx, "", "events", "--all-namespaces", "--types=Warning")
		return fmt.Errorf("%w\n%s", err, warnings)
	}
	return nil
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
)

const fleetFarewell = `
The lab is still up. Look around:
  .lab/exec kubectl get hostgroup rack-1 -o yaml
  .lab/exec kubectl get virtualmachines,managed -A
  .lab/exec lab host exec kvm1 virsh list
Stop it with: make lab-down
`

// fleetTourCommand is the part of the demo with three hosts that runs in the lab.
type fleetTourCommand struct{ insideOnly }

func (*fleetTourCommand) Run(ctx context.Context) error {
	// examples/fleet has a config of the same name for each.
	for _, name := range []string{"kvm1", "kvm2", "kvm3"} {
		if _, err := host.Create(ctx, name, host.Options{}); err != nil {
			return err
		}
		fmt.Println("Started the host", name)
	}
	if err := applyExamples(ctx, "examples/fleet/40-claims.yaml", "examples/fleet"); err != nil {
		return err
	}
	claims, err := followClaims(ctx)
	if err != nil {
		return err
	}
	for _, command := range []string{"get hostgroups", "-n demo get virtualmachines"} {
		out, err := controlplane.Main().Kubectl(ctx, "", strings.Fields(command)...)
		if err != nil {
			return err
		}
		fmt.Printf("\n$ kubectl %s\n%s", command, out)
	}
	for _, claim := range claims {
		ip, err := claim.secretIP(ctx)
		if err != nil {
			return err
		}
		if err := showPage(ctx, ip, "lab", "host", "exec", claim.host); err != nil {
			return err
		}
	}
	return nil
}

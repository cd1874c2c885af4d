package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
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
		if _, err := host.Create(ctx, name, host.Options{LAN: true}); err != nil {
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
	if err := showKubectl(ctx, "get hostgroups", "-n demo get virtualmachines"); err != nil {
		return err
	}
	ip, err := claims[0].secretIP(ctx)
	if err != nil {
		return err
	}
	if err := showPage(ctx, ip); err != nil {
		return err
	}
	return showDrain(ctx, claims[0], ip)
}

func showKubectl(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		out, err := controlplane.Main().Kubectl(ctx, "", strings.Fields(command)...)
		if err != nil {
			return err
		}
		fmt.Printf("\n$ kubectl %s\n%s", command, out)
	}
	return nil
}

// showDrain drains a claim's host, and meanwhile keeps asking its guest for the ID of its boot.
func showDrain(ctx context.Context, claim demoClaim, ip string) error {
	config := "clusterproviderconfig " + claim.host
	drained := make(chan error, 1)
	ask := func() (string, error) {
		return process.Output(process.Command(ctx, process.Answers("http://"+ip+"/boot-id")...))
	}
	boot, err := ask()
	if err != nil {
		return err
	}
	go func() {
		drained <- showKubectl(ctx, "patch "+config+` --type=merge -p {"spec":{"maintenance":"Drain"}}`, "wait "+config+" --for=condition=Drained --timeout=5m")
	}()
	for answers := 1; ; answers++ {
		if now, err := ask(); err != nil || now != boot {
			return errors.Join(fmt.Errorf("%s has not kept answering with the boot ID %s", claim.name, boot), err)
		}
		select {
		case err := <-drained:
			if err != nil {
				return err
			}
			fmt.Printf("\n%s answered all %d requests meanwhile, at the same address and without a new boot.\n", claim.name, answers)
			return showKubectl(ctx, "-n libvirt-machines get events --field-selector reason=Moved -o custom-columns=EVENT:.message", "get clusterproviderconfigs "+claim.host,
				"-n demo get virtualmachines", "patch "+config+` --type=merge -p {"spec":{"maintenance":null}}`)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

const demoFarewell = `
The lab is still up. Look around:
  .lab/exec kubectl get virtualmachines,managed -A
  .lab/exec kubectl -n demo get secret web -o yaml
  .lab/exec virsh list
Stop it with: make lab-down
`

type demoCommand struct {
	Fleet bool `help:"Spread several claims over three hosts, and drain one."`
}

func (c *demoCommand) Run(ctx context.Context, dir layout.Dir) error {
	tour, farewell := "tour", demoFarewell
	if c.Fleet {
		tour, farewell = "fleet-tour", fleetFarewell
	}
	return (&upCommand{}).with(ctx, dir, func() error {
		if err := process.Show(inLab(ctx, dir, "lab", tour)); err != nil {
			return err
		}
		fmt.Print(farewell)
		return keep(dir)
	})
}

// tourCommand is the part of the demo that runs in the lab.
type tourCommand struct{ insideOnly }

func (*tourCommand) Run(ctx context.Context) error {
	const claim = "examples/claims/tiny.yaml"
	if err := applyExamples(ctx, claim, "examples/platform", claim); err != nil {
		return err
	}
	claims, err := followClaims(ctx)
	if err != nil {
		return err
	}
	ip, err := claims[0].secretIP(ctx)
	if err != nil {
		return err
	}
	fmt.Println("\nThe IP in the claim's connection secret:", ip)
	return showPage(ctx, ip)
}

// applyExamples applies files and folders of the checkout, and then prints the file that has the claims.
func applyExamples(ctx context.Context, claims string, paths ...string) error {
	for _, path := range paths {
		out, err := controlplane.Main().Kubectl(ctx, "", "apply", "--filename", layout.Checkout+"/"+path)
		if err != nil {
			return err
		}
		fmt.Printf("\n$ kubectl apply -f %s\n%s", path, out)
	}
	text, err := os.ReadFile(layout.Checkout + "/" + claims)
	fmt.Printf("\n%s\n", text)
	return err
}

// demoClaim is a VirtualMachine in the namespace demo, whose connection secret has its name.
type demoClaim struct {
	name, host string
}

// followClaims prints each new reason why a claim is not Ready, until all are.
func followClaims(ctx context.Context) (claims []demoClaim, err error) {
	const template = `{range .items[*]}{.metadata.name}|{.status.host}|{.status.conditions[?(@.type=="Ready")].status}|` +
		`{.status.conditions[?(@.type=="MachineReady")].reason} {.status.conditions[?(@.type=="MachineReady")].message}{"\n"}{end}`
	began, shown := time.Now(), map[string]string{}
	err = process.Await(ctx, func(ctx context.Context) error {
		out, err := controlplane.Main().Kubectl(ctx, "", "--namespace=demo", "get", "virtualmachines", "--output=jsonpath="+template)
		if err != nil {
			return err
		}
		claims = nil
		for line := range strings.Lines(out) {
			fields := strings.SplitN(line, "|", 4)
			name, ready, progress := fields[0], fields[2], strings.TrimSpace(fields[3])
			claims = append(claims, demoClaim{name: name, host: fields[1]})
			if progress != shown[name] {
				shown[name] = progress
				fmt.Printf("%3.0f s  %s  %s\n", time.Since(began).Seconds(), name, progress)
			}
			if ready != "True" {
				err = errors.Join(err, fmt.Errorf("the claim %s is not Ready: %s", name, progress))
			}
		}
		return err
	})
	return claims, err
}

func (c demoClaim) secretIP(ctx context.Context) (ip string, err error) {
	err = process.Await(ctx, func(ctx context.Context) (err error) {
		ip, err = controlplane.Main().Kubectl(ctx, "", "--namespace=demo", "get", "secret", c.name, "--template={{.data.ip | base64decode}}")
		return err
	})
	return ip, err
}

// showPage waits until a guest serves its user data, and prints it.
func showPage(ctx context.Context, ip string) error {
	url := "http://" + ip + "/user-data"
	return process.Await(ctx, func(ctx context.Context) error {
		page, err := process.Output(process.Command(ctx, process.Answers(url)...))
		if err == nil {
			fmt.Printf("\n$ curl %s\n%s", url, page)
		}
		return err
	})
}

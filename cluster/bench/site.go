package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

const mib = 1 << 20

// pool is the hand-made pool of every site. It holds the small guest.
const pool = "bench"

// site is an empty host, with a config and a namespace of the host's name, for one measurement.
type site struct {
	*bench

	host *host.Host
	// uri is how the provider and virsh reach the host.
	uri string
	// poolDir has the same path in the lab and on the host.
	poolDir string
	// configRef is the providerConfigRef of the site's resources, as YAML.
	configRef string
	// metering names the configs whose calls are counted.
	metering []string
	// seeded gives the domains of pairs a cloud-init disk.
	seeded bool
}

const siteFormat = `apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: %[1]s}
spec: {uri: %[2]q, allowedNamespaces: ["*"], virtType: qemu}
`

// onSite calls measure with a new site, and removes the site afterwards.
func (b *bench) onSite(ctx context.Context, options host.Options, measure func(*site) error) (err error) {
	h, err := host.Create(ctx, newName(), options)
	if err != nil {
		return err
	}
	s := &site{
		bench: b, host: h, uri: h.URI(), poolDir: filepath.Join(layout.State, h.Name),
		configRef: "{kind: ClusterProviderConfig, name: " + h.Name + "}", metering: []string{h.Name},
	}
	if b.distance > 0 {
		link, err := listenFarFrom(ctx, h, b.distance)
		if err != nil {
			return errors.Join(err, h.Delete(ctx))
		}
		defer link.Close()
		s.uri = "qemu:///system?socket=" + link.Addr().String()
	}
	manifest := fmt.Sprintf(siteFormat, h.Name, s.uri)
	defer func() {
		if ctx.Err() == nil {
			err = errors.Join(err, s.clear(ctx), s.kubectl(ctx, manifest, "delete", "--wait=false", "--filename=-"))
		}
		err = errors.Join(err, h.Delete(context.WithoutCancel(ctx)), os.RemoveAll(s.poolDir))
	}()
	if err := h.Run(ctx, "install", "-D", "--mode=644", "--target-directory", s.poolDir, filepath.Join(layout.WWW, guest.Small)); err != nil {
		return err
	}
	if err := s.virsh(ctx, "pool-define-as "+pool+" dir --target "+s.poolDir, "pool-start "+pool); err != nil {
		return err
	}
	if err := s.apply(ctx, manifest); err != nil {
		return err
	}
	if err := s.kubectl(ctx, "", "wait", "--for=condition=Ready", "--timeout=2m", "clusterproviderconfig/"+h.Name); err != nil {
		return err
	}
	return measure(s)
}

func newName() string { return "bench-" + strings.ToLower(rand.Text()[:6]) }

// virsh runs commands in one virsh process. Any complaint of it is an error.
func (s *site) virsh(ctx context.Context, commands ...string) error {
	cmd := process.Command(ctx, "virsh", "--quiet", "--connect", s.uri)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(commands, "\n")+"\n"), &complaints
	if err := cmd.Run(); err != nil || complaints.Len() > 0 {
		return errors.Join(err, fmt.Errorf("virsh: %.1000s", complaints.String()))
	}
	return nil
}

func (s *site) kubectl(ctx context.Context, input string, args ...string) error {
	_, err := s.cluster.Kubectl(ctx, input, append(args, "--namespace", s.host.Name)...)
	return err
}

func (s *site) apply(ctx context.Context, manifest string) error {
	return s.kubectl(ctx, manifest, "apply", "--filename=-")
}

// manifest is one resource of the site. The parameters are YAML in flow style, without the braces.
func (s *site) manifest(kind, name, parameters string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: %s
metadata: {name: %s}
spec: {providerConfigRef: %s, forProvider: {%s}, %s}
`, kind, name, s.configRef, parameters, strings.Join(spec, ", "))
}

func (s *site) overlay(name string) string {
	return s.manifest("Volume", name, fmt.Sprintf("pool: %[1]s, backingStore: {volume: {pool: %[1]s, name: %[2]s}}", pool, guest.Small))
}

// domain is a machine on the overlay of the same name.
func (s *site) domain(name, parameters string, spec ...string) string {
	return s.manifest("Domain", name, "memory: 192Mi, shutdownTimeout: 0s, disks: [{name: root, volumeRef: {name: "+name+"}}], "+parameters, spec...)
}

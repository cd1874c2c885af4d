//go:build e2e

package claim_test

import (
	"fmt"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestImageBehindGRUBBootsAsCloudImagesDo(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	image := p.Volume("grub", v1alpha1.VolumeParameters{Source: &v1alpha1.ImageSource{URL: harness.GRUBURL}})
	p.Create(image)
	p.WaitReady(image)
	p.offer(fmt.Sprintf("default: {providerConfig: %s, pool: %[2]s, networks: {default: {network: %[3]s}}, images: {cloud: {pool: %[2]s, volume: %[4]s}}}",
		p.Config, p.SharedPool(), p.network.Name, image.Name))

	team := p.team()
	defer p.GuestSlots(1)()
	p.ask(virtualMachine, team, "web", "{image: cloud, userData: Hello from behind GRUB.}")
	p.Eventually(func() error {
		secret, err := team.TrySecret("web")
		if err != nil {
			return err
		}
		page, err := p.TryPage(secret["ip"], "user-data")
		if err != nil {
			return err
		}
		return harness.Contains(page, "Hello from behind GRUB.")
	})
}

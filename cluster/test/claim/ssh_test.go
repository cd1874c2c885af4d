//go:build e2e

package claim_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestTheClaimsKeysLogInAsTheDefaultUserWhateverUsersUserDataLists(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	base := p.Volume("debian", v1alpha1.VolumeParameters{Source: &v1alpha1.ImageSource{URL: layout.WWWURL + "/" + guest.Debian}})
	p.Create(base)
	p.offer(strings.Replace(p.location("default"), p.SharedBase().Name, base.Name, 1))
	inClaim, inUserData := harness.NewKeyPair(t), harness.NewKeyPair(t)

	defer p.GuestSlots(1)()
	m := p.ask(virtualMachine, p.team(), "login", fmt.Sprintf("{memory: 384Mi, sshAuthorizedKeys: [%q], userData: %q}",
		inClaim.Public, fmt.Sprintf("#cloud-config\nssh_authorized_keys: [%s]\nusers: [{name: deploy, ssh_authorized_keys: [%[1]s]}]", inUserData.Public)))
	ip := m.waitReady("Running").IP
	name := m.domain().Name
	for _, c := range []struct {
		user string
		key  ssh.Signer
	}{{"deploy", inUserData}, {"debian", inClaim}, {"debian", inUserData}} {
		// The guest has only just made its host key.
		login := &ssh.ClientConfig{User: c.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(c.key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
		p.Eventually(func() error {
			hostname, err := p.TrySSH(ip, login, "hostname")
			if err != nil {
				return err
			}
			return harness.Contains(hostname, name)
		})
	}
}

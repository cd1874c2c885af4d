package importer

import (
	"encoding/json"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

func TestOnlySubnetsWithBootOrReservedOnlyAreDeclared(t *testing.T) {
	const aRange, aHost = "<range start='10.0.0.9' end='10.0.0.99'/>", "<host mac='52:54:00:00:00:01' ip='10.0.0.4'/>"
	for subnet, want := range map[string]string{
		"<dhcp>" + aRange + aHost + "</dhcp>": `null`,
		"<tftp root='/srv/tftp'/>":            `null`,
		"<dhcp>" + aHost + "</dhcp>":          `[{"cidr":"10.0.0.0/24","dhcp":{"reservedOnly":true}}]`,
		"<tftp root='/srv/tftp'/><dhcp>" + aRange + "<bootp file='pxelinux.0' server='10.0.0.2'/></dhcp>": `[{"cidr":"10.0.0.0/24","dhcp":{"boot":{"file":"pxelinux.0","server":"10.0.0.2","tftpRoot":"/srv/tftp"}}}]`,
		"<tftp root='/srv/tftp'/><dhcp>" + aRange + "<bootp file='tag:efi,a.efi'/></dhcp>":                `[{"cidr":"10.0.0.0/24","dhcp":{"boot":{"tftpRoot":"/srv/tftp"}}}]`,
		"<tftp root='/my files'/><dhcp>" + aRange + "</dhcp>":                                             `null`,
	} {
		defined, err := networkxml.Parse("<network><name>lan</name><ip address='10.0.0.254' netmask='255.255.255.0'>" + subnet + "</ip></network>")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(describeSubnets(defined)); err != nil || string(got) != want {
			t.Errorf("%s: got %s (%v), want %s", subnet, got, err, want)
		}
	}
}

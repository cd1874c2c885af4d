package nfs

import (
	"testing"

	"libvirt.org/go/libvirtxml"
)

func TestQEMUsUserIsReadFromTheCapabilities(t *testing.T) {
	const apparmor = "<secmodel><model>apparmor</model></secmodel>"
	for name, c := range map[string]struct {
		models string
		want   user
		known  bool
	}{
		"Debian":           {apparmor + "<secmodel><model>dac</model><baselabel type='kvm'>+64055:+993</baselabel></secmodel>", user{64055, 993}, true},
		"a session daemon": {apparmor, user{}, false},
		"no label":         {"<secmodel><model>dac</model></secmodel>", user{}, false},
	} {
		capabilities := &libvirtxml.Caps{}
		if err := capabilities.Unmarshal("<capabilities><host>" + c.models + "</host></capabilities>"); err != nil {
			t.Fatal(err)
		}
		if got, known := qemuUser(capabilities); got != c.want || known != c.known {
			t.Errorf("%s: got %v and %t", name, got, known)
		}
	}
}

func TestOnlyNFSPoolsAreProbed(t *testing.T) {
	for xml, want := range map[string]bool{
		"<pool type='netfs'><source><dir path='/vms'/><format type='auto'/></source></pool>": true,
		"<pool type='netfs'><source><dir path='/vms'/><format type='nfs'/></source></pool>":  true,
		"<pool type='netfs'><source><dir path='/vms'/><format type='cifs'/></source></pool>": false,
		"<pool type='dir'/>": false,
	} {
		pool := &libvirtxml.StoragePool{}
		if err := pool.Unmarshal(xml); err != nil {
			t.Fatal(err)
		}
		if isNFS(pool) != want {
			t.Errorf("%s: want %t", xml, want)
		}
	}
}

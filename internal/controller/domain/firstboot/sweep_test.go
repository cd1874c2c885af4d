package firstboot

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

func TestOnlyVolumesThatNoXMLNamesAreRemoved(t *testing.T) {
	disk, entry, moved := storage.GeneratedVolume{Path: "/a&b/x.iso"}, storage.GeneratedVolume{Path: "/p/x.ign"}, storage.GeneratedVolume{Path: "/old/x.iso"}
	volumes := []storage.GeneratedVolume{disk, entry, moved}
	persistent := `<domain><metadata>/old/x.iso</metadata><devices><disk><source file='/a&amp;b/x.iso'/></disk></devices></domain>`
	live := `<domain><sysinfo type='fwcfg'><entry name='opt/a/b' file='/p/x.ign'/></sysinfo></domain>`
	for name, tc := range map[string]struct {
		xmls []string
		want []storage.GeneratedVolume
	}{
		"running":    {[]string{persistent, live}, []storage.GeneratedVolume{moved}},
		"stopped":    {[]string{persistent, ""}, []storage.GeneratedVolume{entry, moved}},
		"unreadable": {[]string{persistent, "<domain"}, nil},
	} {
		if diff := cmp.Diff(tc.want, unnamed(volumes, tc.xmls)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

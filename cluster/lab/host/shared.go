package host

import (
	"context"
	"os"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

const (
	// SharedDir is the same folder on every host with Options.Shared. In the lab it is layout.Shared.
	SharedDir = "/srv/shared"
	// SharedService serves SharedDir on a host. Stopping it unmounts the folder, and pausing it makes the mount hang.
	SharedService = "shared"
)

// mountShared runs on the host. libvirt migrates only between file systems that it knows to be shared, and
// the machine's kernel may have none of them, so this is a FUSE mount that carries GlusterFS's name.
func (h *Host) mountShared(ctx context.Context) error {
	if err := os.MkdirAll(layout.Shared, 0o755); err != nil {
		return err
	}
	// With no caching of names and sizes, a host sees at once what another has done.
	options := "subtype=glusterfs,attr_timeout=0,entry_timeout=0,negative_timeout=0"
	if h.Debian == 0 {
		// Debian 12's FUSE must be told that it may cover files. Debian 13's always may, and refuses the option.
		options += ",nonempty"
	}
	return process.Service{
		Name:  SharedService,
		Log:   h.LogPath(SharedService),
		Argv:  []string{"bindfs", "-f", "-o", options, layout.Shared, SharedDir},
		Ready: []string{"mountpoint", "--quiet", SharedDir},
	}.Start(ctx)
}

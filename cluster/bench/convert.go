package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// packaging is a way in which vendors ship a disk, as shell commands.
type packaging struct {
	name string
	// pack makes the file "image" from disk.raw. unpack makes disk.vmdk from the file "download".
	pack, unpack string
}

var packagings = []packaging{
	{"vmdk", "qemu-img convert -f raw -O vmdk disk.raw image", "mv download disk.vmdk"},
	{
		"OVA",
		"qemu-img convert -f raw -O vmdk -o subformat=streamOptimized disk.raw disk.vmdk; echo '<Envelope/>' >a.ovf; tar --remove-files -cf image a.ovf disk.vmdk",
		"tar -xf download disk.vmdk",
	},
}

// conversions imports images that the host must convert.
func (b *bench) conversions(ctx context.Context) (err error) {
	dir, size := filepath.Join(layout.State, newName()), b.ConvertMiB*mib
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := writeImage(filepath.Join(dir, "disk.raw"), io.NewSectionReader(newStripes(b.ZeroKiB<<10), 0, size)); err != nil {
		return err
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	for _, p := range packagings {
		if err := errors.Join(shell(ctx, dir, "rm -f image; "+p.pack), b.restartProvider(ctx)); err != nil {
			return err
		}
		err := b.onSite(ctx, host.Options{}, func(s *site) error {
			url := server.URL + "/image"
			return s.importImage(ctx, p.name+" with ", url, size, func() (time.Duration, error) { return s.bareConversion(ctx, dir, url, p) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// bareConversion downloads, unpacks, converts and uploads by hand.
func (s *site) bareConversion(ctx context.Context, dir, url string, p packaging) (time.Duration, error) {
	syscall.Sync()
	took, err := stopwatch(func() error {
		return shell(ctx, dir, `curl --fail --silent --show-error --output download "$1"; `+p.unpack+`
qemu-img convert -f vmdk -O qcow2 disk.vmdk disk.qcow2
virsh --quiet --connect "$2" "vol-create-as $3 bare 0 --format raw; vol-upload bare disk.qcow2 --pool $3"`, url, s.host.URI(), pool)
	})
	return took, errors.Join(err, shell(ctx, dir, "rm -f download disk.vmdk disk.qcow2"))
}

func shell(ctx context.Context, dir, script string, args ...string) error {
	return process.Run(ctx, append([]string{"bash", "-ec", `cd "$0"; ` + script, dir}, args...)...)
}

func writeImage(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

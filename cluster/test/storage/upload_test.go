//go:build e2e

package storage_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

func connect(t *testing.T, host *harness.Host) *hypervisor.Conn {
	t.Helper()
	conn, err := hypervisor.Open(t.Context(), hypervisor.Target{DriverURI: "qemu:///system", Dial: func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", host.Machine.Socket())
	}}, time.Minute)
	harness.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// The data of a short stream races with the reply to its call.
func TestShortStreamsAlwaysEnd(t *testing.T) {
	t.Parallel()
	host := harness.NewHost(t, harness.HostOptions{})
	host.Virsh("pool-create-as", "pool", "dir", "--target", harness.Dir(t))
	conn := connect(t, host)
	group, ctx := errgroup.WithContext(t.Context())
	for _, name := range []string{"a", "b", "c", "d"} {
		host.Virsh("vol-create-as", "pool", name, "1M")
		id := hypervisor.VolumeID{Pool: "pool", Name: name}
		exchange := func(sent []byte) error {
			ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
			defer cancel()
			if err := conn.UploadVolume(ctx, id, hypervisor.Upload{Content: bytes.NewReader(sent), Offset: 4096}); err != nil {
				return fmt.Errorf("upload: %w", err)
			}
			own, err := conn.Dedicated(ctx)
			for range 5 {
				var got []byte
				if err == nil {
					got, err = own.ReadVolume(ctx, id, 4096, uint64(len(sent)))
				}
				if err != nil {
					return fmt.Errorf("download: %w", err)
				}
				if !bytes.Equal(got, sent) {
					return fmt.Errorf("got %q, want %q", got, sent)
				}
			}
			return nil
		}
		group.Go(func() (err error) {
			for round := 0; round < 100 && err == nil; round++ {
				err = exchange(fmt.Append(nil, "round ", round))
			}
			return err
		})
	}
	harness.Must(t, group.Wait())
}

func TestUploadSucceedsOnlyIfAllOfItIsStored(t *testing.T) {
	t.Parallel()
	host := harness.NewHost(t, harness.HostOptions{})
	dir := harness.Dir(t)
	host.Run("mount", "-t", "tmpfs", "-o", "size=400k", "small", dir)
	host.Virsh("pool-create-as", "small", "dir", "--target", dir)
	conn := connect(t, host)
	data := func(kibibytes int) []byte { return rawImage(2)[:kibibytes<<10] }
	manyHoles := bytes.Repeat(append(data(64), make([]byte, 64<<10)...), 200)

	for _, c := range []struct {
		name    string
		content []byte
		sparse  bool
		fits    bool
	}{
		{"one byte", []byte{1}, true, true},
		{"data and then zeros", append(data(100), make([]byte, mib)...), true, true},
		{"full during the last packet", data(420), true, false},
		{"full during the last packet of a plain stream", data(420), false, false},
		{"full with holes in flight", manyHoles, true, false},
	} {
		host.Virsh("vol-create-as", "small", "disk", "0")
		err := conn.UploadVolume(t.Context(), hypervisor.VolumeID{Pool: "small", Name: "disk"}, hypervisor.Upload{Content: bytes.NewReader(c.content), Sparse: c.sparse})
		stored := harness.Contains("sha256:"+host.Run("sha256sum", dir+"/disk"), checksum(c.content)) == nil
		if stored != c.fits || (err == nil) != c.fits || (err != nil && harness.Contains(err.Error(), "space left") != nil) {
			t.Errorf("%s: stored whole: %t; error %v", c.name, stored, err)
		}
		host.Virsh("vol-delete", "--pool", "small", "disk")
	}
}

func TestSparseDownloadIsExact(t *testing.T) {
	t.Parallel()
	host := harness.NewHost(t, harness.HostOptions{})
	host.Virsh("pool-create-as", "pool", "dir", "--target", harness.Dir(t))
	host.Virsh("vol-create-as", "pool", "disk", "0")
	conn, id, content := connect(t, host), hypervisor.VolumeID{Pool: "pool", Name: "disk"}, rawImage(8)
	harness.Must(t, conn.UploadVolume(t.Context(), id, hypervisor.Upload{Content: bytes.NewReader(content), Sparse: true}))

	if got, err := io.ReadAll(conn.DownloadVolume(t.Context(), id, 0, 0)); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes that are not the volume's; error %v", len(got), err)
	}
	own, err := conn.Dedicated(t.Context())
	harness.Must(t, err)
	for name, part := range map[string]struct{ offset, length uint64 }{
		"data": {5, 100}, "inside a hole": {mib + 5, 100}, "into a hole": {mib - 5, 100}, "out of a hole": {2*mib - 5, 100},
		"across a hole": {mib / 2, 2 * mib}, "the end": {7 * mib, mib},
	} {
		if got, err := own.ReadVolume(t.Context(), id, part.offset, part.length); err != nil || !bytes.Equal(got, content[part.offset:][:part.length]) {
			t.Errorf("%s: got %d wrong bytes; error %v", name, len(got), err)
		}
	}
	if _, err := own.ReadVolume(t.Context(), hypervisor.VolumeID{Pool: "pool", Name: "none"}, 0, 1); !hypervisor.IsVolumeGone(err) {
		t.Errorf("a missing volume: got error %v", err)
	}
	if _, err := own.ReadVolume(t.Context(), id, 8*mib-1, 2); err == nil || hypervisor.IsUnreachable(err) {
		t.Errorf("past the end: got error %v", err)
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/s3"
)

// snapshots copies a running machine whose disk is as large as the first imported image, and then exports that copy.
func (b *bench) snapshots(ctx context.Context) error {
	return b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		size := s.ImportMiB[0] * mib
		if err := s.startWithData(ctx, size); err != nil {
			return err
		}
		runs, bareRuns := make([]time.Duration, s.Runs), make([]time.Duration, s.Runs)
		for i := range s.Runs {
			if bareRuns[i], err = s.bareBackup(ctx); err != nil {
				return err
			}
			if runs[i], err = s.snapshot(ctx, ""); err != nil {
				return err
			}
		}
		itself := func(d time.Duration) time.Duration { return d }
		bare := middle(bareRuns, itself)
		s.add(timed("Snapshot of a running machine with "+mebibytes(float64(size))+" of data", middle(runs, itself), bare, "1.2 × bare + 1 s", bare*12/10+time.Second))
		return s.export(ctx)
	})
}

func (s *site) startWithData(ctx context.Context, size int64) error {
	raw, err := os.Create(filepath.Join(s.poolDir, "data.raw"))
	if err != nil {
		return err
	}
	_, err = io.Copy(raw, io.NewSectionReader(newStripes(mib)[:mib], 0, size))
	err = errors.Join(err, raw.Close(), process.Run(ctx, "qemu-img", "convert", "-O", "qcow2", raw.Name(), filepath.Join(s.poolDir, "data")), os.Remove(raw.Name()))
	if err == nil {
		err = s.virsh(ctx, "pool-refresh "+pool)
	}
	if err == nil {
		err = s.apply(ctx, s.manifest("Domain", "db", "memory: 192Mi, shutdownTimeout: 0s, disks: [{name: data, volume: {pool: "+pool+", name: data}}]"))
	}
	if err != nil {
		return err
	}
	return s.waitReady(ctx, &v1alpha1.DomainList{}, 1)
}

func (s *site) bareBackup(ctx context.Context) (time.Duration, error) {
	target, job := filepath.Join(s.poolDir, "bare"), filepath.Join(s.poolDir, "job.xml")
	xml := fmt.Sprintf("<domainbackup><disks><disk name='vda' type='file'><driver type='qcow2'/><target file='%s'/></disk></disks></domainbackup>", target)
	if err := os.WriteFile(job, []byte(xml), 0o600); err != nil {
		return 0, err
	}
	syscall.Sync()
	took, err := stopwatch(func() error {
		if err := s.virsh(ctx, "backup-begin db "+job); err != nil {
			return err
		}
		// virsh fails once there is no job to show.
		_, err := until(ctx, 10*time.Millisecond, func() (bool, error) { return s.virsh(ctx, "backup-dumpxml db") != nil, nil })
		return err
	})
	return took, errors.Join(err, os.Remove(target))
}

// snapshot times a Snapshot with further parameters from its apply until it is Ready, and deletes it.
func (s *site) snapshot(ctx context.Context, parameters string) (time.Duration, error) {
	syscall.Sync()
	took, err := stopwatch(func() error {
		if err := s.apply(ctx, s.manifest("Snapshot", "copy", "domainRef: {name: db}, "+parameters)); err != nil {
			return err
		}
		return s.waitReady(ctx, &v1alpha1.SnapshotList{}, 1)
	})
	return took, errors.Join(err, s.kubectl(ctx, "", "delete", "snapshot/copy"))
}

func (s *site) export(ctx context.Context) error {
	if err := errors.Join(s3.Start(ctx), s.apply(ctx, s3.Secret(s.host.Name))); err != nil {
		return err
	}
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	for _, to := range []struct{ name, export string }{
		{"S3", "url: s3://" + s3.Bucket + "/" + s.host.Name + ", credentialsSecretRef: {name: " + s3.Name + "}"},
		{"a registry", "url: 'oci://" + images.Listener.Addr().String() + "/backups'"},
	} {
		var took time.Duration
		growth, err := peakGrowth(func() (err error) {
			took, err = s.snapshot(ctx, "export: {"+to.export+"}")
			return err
		})
		if err != nil {
			return err
		}
		s.add(row{work: "  with an export to " + to.name, provider: seconds(took)})
		s.add(row{work: "  provider's peak growth", provider: mebibytes(growth), target: "64 MiB", verdict: met(growth <= 64*mib)})
	}
	return nil
}

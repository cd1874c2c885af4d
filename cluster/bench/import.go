package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
)

// stripes is an endless raw image that repeats one run of random data and one of zeros. It takes no disk and almost no CPU to serve.
type stripes []byte

func newStripes(run int64) stripes {
	s := make(stripes, 2*run)
	_, _ = rand.NewChaCha8([32]byte{}).Read(s[:run])
	return s
}

// ReadAt implements io.ReaderAt.
func (s stripes) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		n += copy(p[n:], s[(offset+int64(n))%int64(len(s)):])
	}
	return n, nil
}

func (b *bench) imports(ctx context.Context) error {
	image := newStripes(b.ZeroKiB << 10)
	for i, size := range b.ImportMiB {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "image.raw", time.Time{}, io.NewSectionReader(image, 0, size*mib))
		}))
		err := b.restartProvider(ctx)
		if err == nil {
			err = b.onSite(ctx, host.Options{}, func(s *site) error {
				url := server.URL + "/image.raw"
				// Bare libvirt allocates the image's whole size, so only the first is compared.
				if i > 0 {
					return s.importImage(ctx, "", url, size*mib, nil)
				}
				return s.importImage(ctx, "", url, size*mib, func() (time.Duration, error) { return s.bareImport(ctx, url, size*mib) })
			})
		}
		server.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// importRun is one import, with what it allocated on the host and by how much the provider grew.
type importRun struct {
	took         time.Duration
	used, growth float64
}

func (r importRun) duration() time.Duration { return r.took }

// importImage adds the rows of an import. If there is a way to do it by hand, which makes the volume "bare", the two take turns
// and their medians are compared, since the time to write a large file varies severalfold from run to run.
func (s *site) importImage(ctx context.Context, kind, url string, size int64, byHand func() (time.Duration, error)) (err error) {
	count := s.Runs
	if byHand == nil {
		count = 1
	}
	runs, bareRuns, growth := make([]importRun, count), make([]importRun, count), 0.0
	for i := range count {
		if byHand != nil {
			if bareRuns[i], err = s.importByHand(ctx, byHand); err != nil {
				return err
			}
		}
		if runs[i], err = s.importOnce(ctx, url); err != nil {
			return err
		}
		growth = max(growth, runs[i].growth)
	}
	run, bare := middle(runs, importRun.duration), middle(bareRuns, importRun.duration)
	result := row{work: "Import of " + kind + mebibytes(float64(size)) + ", half zeros", provider: seconds(run.took)}
	space := row{work: "  allocated on the host", provider: mebibytes(run.used), target: "55%", verdict: met(run.used <= 0.55*float64(size))}
	if byHand != nil {
		result, space.bare = timed(result.work, run.took, bare.took, "bare", bare.took), mebibytes(bare.used)
	}
	s.add(result)
	s.add(space)
	s.add(row{work: "  provider's peak growth", provider: mebibytes(growth), target: "64 MiB", verdict: met(growth <= 64*mib)})
	return nil
}

func (s *site) importByHand(ctx context.Context, byHand func() (time.Duration, error)) (run importRun, err error) {
	if run.took, err = byHand(); err != nil {
		return run, err
	}
	run.used, err = s.allocated("bare")
	return run, errors.Join(err, s.virsh(ctx, "vol-delete bare "+pool))
}

func (s *site) importOnce(ctx context.Context, url string) (run importRun, err error) {
	syscall.Sync()
	run.growth, err = peakGrowth(func() (err error) {
		run.took, err = stopwatch(func() error {
			if err := s.apply(ctx, s.manifest("Volume", "image", fmt.Sprintf("pool: %s, source: {url: %q}", pool, url))); err != nil {
				return err
			}
			return s.waitReady(ctx, &v1alpha1.VolumeList{}, 1)
		})
		return err
	})
	if err != nil {
		return run, err
	}
	run.used, err = s.allocated("image")
	return run, errors.Join(err, s.clear(ctx))
}

func (s *site) bareImport(ctx context.Context, url string, size int64) (time.Duration, error) {
	syscall.Sync()
	return stopwatch(func() error {
		if err := s.virsh(ctx, fmt.Sprintf("vol-create-as %s bare %d --allocation 0 --format raw", pool, size)); err != nil {
			return err
		}
		const pipeline = `curl --fail --silent --show-error "$1" | virsh --connect "$2" vol-upload bare /dev/stdin --pool "$3"`
		return process.Run(ctx, "bash", "-o", "pipefail", "-c", pipeline, "bash", url, s.host.URI(), pool)
	})
}

func (s *site) allocated(volume string) (float64, error) {
	var stat syscall.Stat_t
	path := filepath.Join(s.poolDir, volume)
	if err := syscall.Stat(path, &stat); err != nil {
		return 0, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	const blockSize = 512
	return float64(stat.Blocks * blockSize), nil
}

// peakGrowth returns by how much the provider's resident memory was highest above its start while
// work ran. It takes the kernel's high-water mark, which misses no moment.
func peakGrowth(work func() error) (float64, error) {
	provider, err := product.Provider().Handle()
	if err != nil {
		return 0, err
	}
	proc := fmt.Sprintf("/proc/%d/", provider.PID)
	peak := func() (kibibytes float64, err error) {
		status, err := os.ReadFile(proc + "status")
		if err == nil {
			_, mark, _ := strings.Cut(string(status), "VmHWM:")
			_, err = fmt.Sscan(mark, &kibibytes)
		}
		return kibibytes, err
	}
	const resetPeak = "5"
	if err := os.WriteFile(proc+"clear_refs", []byte(resetPeak), 0o200); err != nil {
		return 0, err
	}
	before, err := peak()
	if err := errors.Join(err, work()); err != nil {
		return 0, err
	}
	after, err := peak()
	return (after - before) * 1024, err
}

//go:build e2e

package faults

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const (
	markSize = 512
	// Marks take turns among slots, each in a qcow2 cluster of its own. The first cluster, where a header would be, gets none.
	slotSize  = 64 << 10
	slotCount = imageSize/slotSize - 1
)

// A diskFile is a file in a pool, and what a guest must find in it.
type diskFile struct {
	path string
	// base is the file that this one was made as an overlay of.
	base    *diskFile
	content []byte
	marks   int
	// finished is set once the file has been made. From then on its content must last.
	finished bool
	// taken is set while the administrator has the file.
	taken bool
}

// derive describes a finished overlay or copy of f.
func (f *diskFile) derive(path string, base *diskFile) *diskFile {
	return &diskFile{path: path, base: base, content: slices.Clone(f.content), marks: f.marks, finished: true}
}

func (f *diskFile) chain() (files []*diskFile) {
	for ; f != nil; f = f.base {
		files = append(files, f)
	}
	return files
}

// due says whether the file must be readable now, whatever any resource says.
func (f *diskFile) due() bool {
	return f.finished && !slices.ContainsFunc(f.chain(), func(link *diskFile) bool { return link.taken })
}

// mark has write carry out a qemu-io command that writes the next mark, and expects the mark from then on.
func (f *diskFile) mark(write func(command string) error) error {
	offset, value := (1+f.marks%slotCount)*slotSize, byte(1+f.marks%255)
	if err := write(fmt.Sprintf("write -f -P %d %d %d", value, offset, markSize)); err != nil {
		return err
	}
	copy(f.content[offset:], bytes.Repeat([]byte{value}, markSize))
	f.marks++
	return nil
}

// markAtRest writes to a file that no machine has open.
func (w *world) markAtRest(f *diskFile) error {
	return f.mark(func(command string) error { return process.Run(w.t.Context(), "qemu-io", "-c", command, f.path) })
}

// markThrough writes to each disk of a machine as its guest would: wherever QEMU has it.
func (w *world) markThrough(m *member, d domainView) {
	const humanMonitor = 1
	for i, disk := range m.disks() {
		attached := diskWith(d.live, m.serial(i))
		if attached == nil {
			continue
		}
		harness.Must(w.t, disk.top.mark(func(command string) error {
			line := fmt.Sprintf("qemu-io -d /machine/peripheral/%s/virtio-backend %q", attached.Alias.Name, command)
			answer, err := d.host.rpc.QEMUDomainMonitorCommand(d.handle, line, humanMonitor)
			if err != nil {
				return err
			}
			return unless(answer == "", "QEMU refuses a mark: "+answer)
		}))
	}
}

// markMachine writes to the disks of a settled machine, running on a host or stopped.
func (w *world) markMachine(m *member, on *harness.Env) {
	if m.running() {
		view := viewHost(w.t, on)
		defer view.close()
		w.markThrough(m, view.find(m.serial(0)))
		return
	}
	for _, disk := range m.disks() {
		harness.Must(w.t, w.markAtRest(disk.top))
	}
}

// A reading is what a guest would see in a file, while the stamps of its chain stay the same.
type reading struct {
	stamps string
	flat   []byte
}

// holds checks that the file at path, read through its backing chain, has f's content and at least a size.
func (w *world) holds(path string, f *diskFile, size int64) error {
	stamps := stamp(path)
	for _, link := range f.chain() {
		stamps += stamp(link.path)
	}
	if last := w.readings[path]; last.stamps == stamps && compare(path, last.flat, f.content, size) == nil {
		return nil
	}
	if err := process.Run(w.t.Context(), "qemu-img", "convert", "--force-share", "-O", "raw", path, w.scratch); err != nil {
		return err
	}
	flat, err := os.ReadFile(w.scratch)
	harness.Must(w.t, err)
	w.readings[path] = reading{stamps, flat}
	return compare(path, flat, f.content, size)
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintln(info.Size(), info.ModTime())
}

func compare(path string, flat, content []byte, size int64) error {
	if size = max(size, imageSize); int64(len(flat)) < size {
		return fmt.Errorf("%s has %d bytes, not %d", path, len(flat), size)
	}
	for offset := 0; offset < imageSize; offset += markSize {
		if got, want := flat[offset:offset+markSize], content[offset:offset+markSize]; !bytes.Equal(got, want) {
			return fmt.Errorf("%s has %.4x at byte %d, not %.4x", path, got, offset, want)
		}
	}
	return nil
}

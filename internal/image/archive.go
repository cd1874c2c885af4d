package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

const (
	// maxEntries bounds an archive, in which one header of 512 bytes compresses to almost nothing.
	maxEntries = 10000
	// maxPadding bounds what may follow an archive's last entry.
	maxPadding = 16 << 20
	// namesShown is how many members a message lists.
	namesShown = 10
)

var (
	tarSignature = signature{257, "ustar"}
	// bootSignature ends the first sector of a partitioned disk, and also that of a Linux kernel.
	bootSignature   = signature{510, "\x55\xaa"}
	kernelSignature = signature{514, "HdrS"}

	diskExtensions       = []string{".img", ".raw", ".qcow2", ".vmdk", ".vhd", ".vhdx", ".vdi"}
	compressedExtensions = []string{".gz", ".bz2", ".xz", ".zst"}
)

// isTar also knows the oldest format, which has no signature, by its header's checksum.
func isTar(start []byte) bool {
	_, err := tar.NewReader(bytes.NewReader(start)).Next()
	return err == nil || tarSignature.in(start)
}

// archive reads one disk from a tar archive, such as an OVA or a Vagrant box. Nothing of it is ever written under its own names.
type archive struct {
	source  io.Reader
	entries *tar.Reader
	// member is the name that was asked for, or empty for the only disk.
	member string

	diskName   string
	diskLength int64
	// files has the names of the regular files so far.
	files       []string
	count       int
	totalLength int64
	// hasDisk says that an ISO is an extra, such as a machine's first-boot disk.
	hasDisk bool
}

// openArchive reads up to the disk. Once that has been read, the caller must call checkRest.
func openArchive(source io.Reader, member string) (a *archive, disk io.Reader, length int64, err error) {
	a = &archive{source: source, entries: tar.NewReader(source)}
	if member != "" {
		a.member = path.Clean(member)
	}
	a.diskName, a.diskLength, disk, err = a.nextDisk()
	switch {
	case err != nil || disk != nil:
		return a, disk, a.diskLength, err
	case member != "":
		return nil, nil, 0, Unusable("the tar archive has no file %q: set source.member to one of its files, %s", member, listed(a.files))
	default:
		return nil, nil, 0, Unusable("the content is a tar archive with no disk image in it: if one of its files is the disk, name it in source.member; it has %s", listed(a.files))
	}
}

// checkRest reads what follows the disk, and fails if that makes the choice of the disk doubtful.
func (a *archive) checkRest() error {
	disks := []string{a.diskName}
	for {
		name, _, disk, err := a.nextDisk()
		if err != nil {
			return err
		}
		if disk == nil {
			break
		}
		disks = append(disks, name)
	}
	switch {
	case len(disks) > 1 && a.member != "":
		return Unusable("the tar archive has several files named %q: pack it again with one", a.member)
	case len(disks) > 1:
		return Unusable("the tar archive has several disks: set source.member to one of %s", listed(disks))
	}
	// A decompressor checks its stream only at the end.
	n, err := io.Copy(io.Discard, io.LimitReader(a.source, maxPadding+1))
	if n > maxPadding {
		return Unusable("the tar archive goes on for more than %d MiB after its last file: check the file on the server", maxPadding>>20)
	}
	return err
}

// nextDisk finds the next file that is the member, or that looks like a disk if none was named. It gives no content at the end.
func (a *archive) nextDisk() (name string, length int64, content io.Reader, err error) {
	for {
		entry, err := a.entries.Next()
		if errors.Is(err, io.EOF) {
			return "", 0, nil, nil
		}
		if err != nil {
			return "", 0, nil, damagedArchive("tar", err)
		}
		if err := a.check(entry); err != nil {
			return "", 0, nil, err
		}
		if !isFile(entry) {
			continue
		}
		name, file := path.Clean(entry.Name), &head{rest: &archiveReader{format: "tar", plain: a.entries}}
		a.files = append(a.files[:min(len(a.files), namesShown)], name)
		if a.member == "" {
			if err := file.fill(HeaderSize); err != nil {
				return "", 0, nil, err
			}
		}
		if name == a.member || (a.member == "" && a.looksLikeDisk(name, entry.Size, file.start())) {
			return name, entry.Size, file, nil
		}
	}
}

func isFile(entry *tar.Header) bool {
	return entry.Typeflag == tar.TypeReg || entry.Typeflag == tar.TypeGNUSparse
}

// check refuses an entry that no honest archive of a disk has.
func (a *archive) check(entry *tar.Header) error {
	a.count, a.totalLength = a.count+1, a.totalLength+min(entry.Size, MaxSize+1)
	target := entry.Linkname
	if entry.Typeflag == tar.TypeSymlink && !path.IsAbs(target) {
		target = path.Join(path.Dir(entry.Name), target)
	}
	switch {
	case entry.Typeflag == tar.TypeXGlobalHeader && a.count <= maxEntries:
		// Its name is no path.
		return nil
	case leavesFolder(entry.Name):
		return Unusable("the tar archive has the path %.100q, which leaves its folder: it is not safe to use", entry.Name)
	case leavesFolder(target):
		return Unusable("the tar archive has a link to %.100q, which leaves its folder: it is not safe to use", entry.Linkname)
	case path.Clean(entry.Name) == a.member && !isFile(entry):
		return Unusable("%q in the tar archive is a link, a folder or a device: set source.member to the disk's own file", a.member)
	case a.count > maxEntries || a.totalLength > MaxSize:
		return Unusable("the tar archive has more than %d files, or more than 2Ti: serve the disk image that is inside it", maxEntries)
	}
	return nil
}

// leavesFolder counts a backslash as a separator too, since some archives are made on Windows.
func leavesFolder(name string) bool {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	return path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
}

// looksLikeDisk tells a disk from what vendors pack beside it: descriptions, manifests, firmware variables, kernels and initrds.
func (a *archive) looksLikeDisk(name string, length int64, start []byte) bool {
	name = strings.ToLower(path.Base(name))
	if slices.Contains(compressedExtensions, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	_, known := formatOf(start)
	switch extension := path.Ext(name); {
	case strings.HasPrefix(name, "._") || strings.HasPrefix(name, "initr") || kernelSignature.in(start):
		// macOS adds a file named ._NAME for each file's attributes.
		return false
	case extension == ".ovf":
		a.hasDisk = true
		return false
	case extension == ".iso":
		return !a.hasDisk
	case known || bootSignature.in(start) || slices.Contains(diskExtensions, extension),
		extension == "" && length >= 1<<20 && length%sectorSize == 0 && describeOther(start) == nil:
		a.hasDisk = true
		return true
	}
	return false
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	var quoted []string
	for _, name := range names[:min(len(names), namesShown)] {
		quoted = append(quoted, fmt.Sprintf("%.100q", name))
	}
	if len(names) > namesShown {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}

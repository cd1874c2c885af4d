package image_test

import (
	"archive/tar"
	"bytes"
	"slices"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

func link(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func TestOnlyDiskOfAnArchiveIsFound(t *testing.T) {
	disk, text := qcow2(nil), []byte("text\n")
	iso, kernel := at(32769, "CD001"), at(510, "\x55\xaa\x00\x00HdrS")
	for name, served := range map[string][]byte{
		"OVA":                        tarOf(file("a.ovf", text), file("seed.iso", iso), file("a-disk1.vmdk", disk), file("a.nvram", noise(4096)), file("a.mf", text)),
		"OVA with a compressed disk": tarOf(file("a.ovf", text), file("a-disk1.vmdk.gz", gzipped(disk))),
		"Vagrant box":                gzipped(tarOf(link(tar.TypeDir, "./", ""), file("./metadata.json", text), file("./Vagrantfile", text), file("./box.img", disk))),
		"packed on macOS":            tarOf(file("._box.img", noise(200)), file("box.img", disk)),
		"with a kernel and a link":   tarOf(file("vmlinuz", kernel), file("initrd.img", noise(99)), file("out/root", disk), link(tar.TypeSymlink, "out/latest.img", "../out/root")),
		"signed":                     append(gzipped(tarOf(file("disk.raw", disk))), "signature"...),
		"in the oldest format":       made(t, disk, "tar --format=v7 -cf out in"),
	} {
		t.Run(name, func(t *testing.T) { wantContent(t, served, image.Source{Checksum: checksum(served)}, disk) })
	}
	wantContent(t, tarOf(file("README", text), file("install.iso", iso)), image.Source{}, iso)
	for _, format := range []string{"gnu", "posix"} {
		sparse := made(t, smallDisk(), "cp --sparse=always in disk.raw; tar --sparse --format="+format+" -czf out disk.raw")
		wantContent(t, sparse, image.Source{}, smallDisk())
	}
}

func TestMemberPicksOneOfSeveralDisks(t *testing.T) {
	served := tarOf(file("./root.img", qcow2(nil)), file("disks/data.img", sample()), file("blob.bin", noise(99)))
	wantRefused(t, served, image.Source{}, `set source.member to one of "root.img", "disks/data.img"`)
	wantContent(t, served, image.Source{Member: "root.img"}, qcow2(nil))
	wantContent(t, served, image.Source{Member: "./disks/data.img"}, sample())
	wantContent(t, served, image.Source{Member: "blob.bin"}, noise(99))
	wantRefused(t, served, image.Source{Member: "data.img"}, `"root.img", "disks/data.img", "blob.bin"`)
	wantRefused(t, sample(), image.Source{Member: "data.img"}, "drop source.member")
}

func TestDoubtfulArchiveIsRefused(t *testing.T) {
	disk := file("disk.img", sample())
	for _, c := range []struct {
		served         []byte
		member, phrase string
	}{
		{tarOf(file("README", []byte("text"))), "", `no disk image in it`},
		{tarOf(file("../disk.img", sample())), "", "leaves its folder"},
		{tarOf(file("/disk.img", sample())), "", "leaves its folder"},
		{tarOf(file(`..\disk.img`, sample())), "", "leaves its folder"},
		{tarOf(disk, file("a/../../note", nil)), "disk.img", "leaves its folder"},
		{tarOf(link(tar.TypeSymlink, "disk.img", "/etc/shadow")), "", "leaves its folder"},
		{tarOf(link(tar.TypeLink, "disk.img", "../shadow")), "", "leaves its folder"},
		{tarOf(disk, link(tar.TypeSymlink, "latest.img", "disk.img")), "latest.img", "is a link"},
		{tarOf(disk, disk), "disk.img", "several files named"},
		{tarOf(file("disk.img", []byte("Not Found"))), "", "text"},
		{tarOf(file("disk.img", tarOf(disk))), "", "tar archive inside another"},
		{tarOf(slices.Repeat([]entry{file("empty", nil)}, 10001)...), "", "more than 10000 files"},
		{slices.Concat(gzipped(tarOf(disk)), bytes.Repeat(gzipped(make([]byte, mib)), 17)), "", "after its last file"},
	} {
		wantRefused(t, c.served, image.Source{Member: c.member}, c.phrase)
	}
}

func TestArchiveCutInOrAfterItsDiskIsNeverComplete(t *testing.T) {
	plain := tarOf(file("disk.img", sample()), file("a.mf", noise(4096)))
	packed := gzipped(plain)
	for _, served := range [][]byte{plain[:len(plain)/2], plain[:len(plain)-2048], packed[:len(packed)-4]} {
		access, source := local(t, served)
		wantFailure(t, access, source, broken, "truncated")
	}
}

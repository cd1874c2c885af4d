package storage

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// checkPartitionName refuses a name that libvirt would not give to the next partition of a disk pool.
// libvirt compares the names only after it has made the partition, and cannot remove that again from a disk such as nvme0n1.
func (m *Maker) checkPartitionName(ctx context.Context) error {
	if m.place.PoolType != "disk" {
		return nil
	}
	if _, err := m.Refresh(ctx, m.id.Pool, fresh.Routine); err != nil {
		return err
	}
	volumes, err := m.Conn.Volumes(ctx, m.pool)
	if err != nil {
		return err
	}
	var others []string
	for _, volume := range volumes {
		if volume.Name != m.id.Name {
			others = append(others, volume.Name)
		}
	}
	return judgePartitionName(m.id.Name, m.pool.Definition.Source, others)
}

// kernelDisk matches a disk's own name. Any other path may be a link, which does not tell what the partitions are called.
var kernelDisk = regexp.MustCompile(`^/dev/(?:([sv]d[a-z]+)|((?:nvme\d+n|loop|mmcblk|md|nbd)\d+))$`)

// judgePartitionName lets a later partition wait for the earlier ones, so that they can be applied in any order.
func judgePartitionName(name string, source *libvirtxml.StoragePoolSource, others []string) error {
	if source == nil || len(source.Device) == 0 {
		return nil
	}
	stem, number := splitPartition(name)
	wanted := stem
	if len(others) > 0 {
		wanted, _ = splitPartition(others[0])
	} else if disk := kernelDisk.FindStringSubmatch(source.Device[0].Path); disk != nil {
		if wanted = disk[1]; wanted == "" {
			wanted = disk[2] + "p"
		}
	} else if number == 0 {
		return notready.Invalid("a volume on %s must have the name of its next free partition, such as sdb1: set the annotation crossplane.io/external-name", source.Device[0].Path)
	}
	next := 1
	for slices.Contains(others, wanted+strconv.Itoa(next)) {
		next++
	}
	// Other partition tables keep some numbers for themselves.
	inOrder := source.Format == nil || source.Format.Type == "dos" || source.Format.Type == "gpt"
	switch {
	case stem != wanted || number == 0:
		return notready.Invalid("a volume on %s must have the name of its next free partition: set the annotation crossplane.io/external-name to %s%d", source.Device[0].Path, wanted, next)
	case inOrder && number > next:
		return notready.Waiting("libvirt makes partitions in order, so %s waits for %s%d; make that one, or take its name with the annotation crossplane.io/external-name", name, wanted, next)
	}
	return nil
}

// splitPartition gives the number 0 for a name that does not end in one.
func splitPartition(name string) (stem string, number int) {
	stem = strings.TrimRight(name, "0123456789")
	number, _ = strconv.Atoi(name[len(stem):])
	if stem+strconv.Itoa(number) != name {
		return name, 0
	}
	return stem, number
}

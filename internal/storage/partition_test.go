package storage

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

func TestOnlyTheNextFreePartitionIsMade(t *testing.T) {
	const invalid, waiting = v1alpha1.ReasonInvalid, v1alpha1.ReasonWaitingForDependency
	for _, c := range []struct {
		device, table, others, name string
		reason                      xpv2.ConditionReason
		advice                      string
	}{
		{"/dev/sdb", "gpt", "", "sdb1", "", ""},
		{"/dev/sdb", "dos", "sdb1 sdb3", "sdb2", "", ""},
		{"/dev/nvme0n1", "gpt", "", "nvme0n1p1", "", ""},
		{"/dev/disk/by-id/ata-X", "gpt", "", "sdc1", "", ""},
		{"/dev/sdb", "sun", "sdb1 sdb2", "sdb4", "", ""},
		{"/dev/sdb", "gpt", "sdb1 sdb3", "sdb4", waiting, "waits for sdb2"},
		{"/dev/sdb", "gpt", "", "data", invalid, "to sdb1"},
		{"/dev/sdb", "gpt", "", "sdb01", invalid, "to sdb1"},
		{"/dev/sdb", "gpt", "", "sdb0", invalid, "to sdb1"},
		{"/dev/nvme0n1", "gpt", "", "nvme0n11", invalid, "to nvme0n1p1"},
		{"/dev/disk/by-id/nvme-X", "gpt", "nvme1n1p1", "data-2", invalid, "to nvme1n1p2"},
		{"/dev/disk/by-id/ata-X", "gpt", "", "data", invalid, "such as sdb1"},
	} {
		source := &libvirtxml.StoragePoolSource{
			Device: []libvirtxml.StoragePoolSourceDevice{{Path: c.device}}, Format: &libvirtxml.StoragePoolSourceFormat{Type: c.table},
		}
		err := judgePartitionName(c.name, source, strings.Fields(c.others))
		if (err == nil) != (c.reason == "") || err != nil && (!notready.Is(err, c.reason) || !strings.Contains(err.Error(), c.advice)) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

package stats

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	dto "github.com/prometheus/client_model/go"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

func TestWhatIsServedOfASample(t *testing.T) {
	d := &v1alpha1.Domain{}
	d.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "HostGroup", Name: "rack"}
	d.Status.AtProvider = v1alpha1.DomainObservation{
		Host: "kvm1", UUID: "u", VCPUs: 2,
		Disks: []v1alpha1.DiskObservation{{Name: "root", Target: "vda"}}, Interfaces: []v1alpha1.InterfaceObservation{{Name: "eth0", MAC: "m"}},
	}
	now := time.Now()
	full := hypervisor.Stats{
		Machine: hypervisor.Figures{"cpu.time": 2e9, "balloon.rss": 3}, Disks: map[string]hypervisor.Figures{"vda": {"wr.bytes": 4}},
		Interfaces: map[string]hypervisor.Figures{"vnet1": {"rx.pkts": 5}, "vnet2": {"rx.pkts": 6}},
	}
	twins, nothing := map[string]string{"vnet1": "m", "vnet2": "m"}, []string{"up 0", "vcpus 2"}
	for name, c := range map[string]struct {
		config string
		sample sample
		want   []string
	}{
		"a fresh one": {"kvm1", sample{Stats: full, at: now, macs: twins, answered: true}, []string{
			"cpu_seconds_total 2", "disk_bytes_total write root vda 4", "memory_resident_bytes 3072", "network_packets_total receive eth0 m 5", "up 1", "vcpus 2",
		}},
		"a frozen machine's":    {"kvm1", sample{Stats: hypervisor.Stats{Machine: hypervisor.Figures{"cpu.time": 2e9}}, at: now, frozen: true}, []string{"cpu_seconds_total 2", "up 0", "vcpus 2"}},
		"an old one":            {"kvm1", sample{Stats: full, at: now.Add(-2 * time.Minute), answered: true}, nothing},
		"one from its old host": {"kvm2", sample{Stats: full, at: now, answered: true}, nothing},
	} {
		var got []string
		for _, metric := range (&collector{interval: 30 * time.Second, samples: map[machine]sample{{c.config, "u"}: c.sample}}).metricsOf(d, now) {
			var written dto.Metric
			if err := metric.Write(&written); err != nil {
				t.Fatal(err)
			}
			words := regexp.MustCompile(`machine_(\w+)`).FindStringSubmatch(metric.Desc().String())[1:]
			for _, label := range written.GetLabel() {
				if label.GetValue() != "" && label.GetName() != "config" {
					words = append(words, label.GetValue())
				}
			}
			got = append(got, fmt.Sprint(strings.Join(words, " "), " ", written.GetGauge().GetValue()+written.GetCounter().GetValue()))
		}
		slices.Sort(got)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

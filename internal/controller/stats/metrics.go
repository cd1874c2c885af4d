package stats

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// maxClaim bounds the label, since an annotation can be very long.
const maxClaim = 320

// series is one of libvirt's figures as a metric.
type series struct {
	*prometheus.Desc
	kind prometheus.ValueType
	// unit is the figure's unit in the metric's.
	unit float64
	// figures are libvirt's names, by direction. A metric without directions has one under "".
	figures map[string]string
}

const (
	nanoseconds = 1e-9
	kibibytes   = 1 << 10
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	// Prometheus gives the label namespace to the provider's own pod.
	return prometheus.NewDesc("provider_libvirt_machine_"+name, help, append([]string{"domain_namespace", "domain", "claim", "tenant", "config"}, labels...), nil)
}

func ofDisk(name, help, figure string, unit float64) series {
	return series{describe("disk_"+name, help, "disk", "target", "direction"), prometheus.CounterValue, unit, map[string]string{"read": "rd." + figure, "write": "wr." + figure}}
}

func ofInterface(name, help, figure string) series {
	return series{describe("network_"+name, help, "interface", "mac", "direction"), prometheus.CounterValue, 1, map[string]string{"receive": "rx." + figure, "transmit": "tx." + figure}}
}

var (
	upMetric    = describe("up", "1 if the QEMU of a running Domain has just answered, else 0.")
	vcpusMetric = describe("vcpus", "Virtual CPUs that are plugged in.")

	machineSeries = []series{
		{describe("cpu_seconds_total", "CPU time that the machine has used on its host."), prometheus.CounterValue, nanoseconds, map[string]string{"": "cpu.time"}},
		{describe("memory_bytes", "Memory that the guest has."), prometheus.GaugeValue, kibibytes, map[string]string{"": "balloon.current"}},
		{describe("memory_resident_bytes", "Memory that the machine takes on its host."), prometheus.GaugeValue, kibibytes, map[string]string{"": "balloon.rss"}},
	}
	diskSeries = []series{
		ofDisk("bytes_total", "Bytes that the guest has read or written.", "bytes", 1),
		ofDisk("requests_total", "Reads or writes of the guest.", "reqs", 1),
		ofDisk("seconds_total", "Time that those reads or writes took.", "times", nanoseconds),
	}
	interfaceSeries = []series{
		ofInterface("bytes_total", "Bytes that the guest has received or sent.", "bytes"),
		ofInterface("packets_total", "Packets that the guest has received or sent.", "pkts"),
		ofInterface("drops_total", "Packets that were dropped on their way to or from the guest.", "drop"),
		ofInterface("errors_total", "Packets that failed on their way to or from the guest.", "errs"),
	}
)

func (*collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- upMetric
	descriptions <- vcpusMetric
	for _, s := range slices.Concat(machineSeries, diskSeries, interfaceSeries) {
		descriptions <- s.Desc
	}
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, d := range c.running(ctx) {
		for _, metric := range c.metricsOf(d, time.Now()) {
			metrics <- metric
		}
	}
}

func (c *collector) metricsOf(d *v1alpha1.Domain, now time.Time) []prometheus.Metric {
	m, status := machineOf(d), &d.Status.AtProvider
	s, up := c.sampleOf(m), 0.0
	if !c.isFresh(s, now) {
		s = sample{}
	}
	if s.answered {
		up = 1
	}
	labels := []string{d.Namespace, d.Name, fmt.Sprintf("%.*s", maxClaim, d.Annotations[v1alpha1.AnnotationClaim]), ledger.TenantOf(d), m.config}
	metrics := []prometheus.Metric{
		prometheus.MustNewConstMetric(upMetric, prometheus.GaugeValue, up, labels...),
		prometheus.MustNewConstMetric(vcpusMetric, prometheus.GaugeValue, float64(status.VCPUs), labels...),
	}
	metrics = appendSeries(metrics, machineSeries, s.Machine, labels)
	for target, figures := range s.Disks {
		if i := slices.IndexFunc(status.Disks, func(disk v1alpha1.DiskObservation) bool { return disk.Target == target }); i >= 0 {
			metrics = appendSeries(metrics, diskSeries, figures, slices.Concat(labels, []string{status.Disks[i].Name, target}))
		}
	}
	// libvirt lets two interfaces have one MAC, and two series with the same labels would fail the whole scrape.
	seen := map[string]bool{}
	for _, device := range slices.Sorted(maps.Keys(s.Interfaces)) {
		mac := s.macs[device]
		if i := slices.IndexFunc(status.Interfaces, func(nic v1alpha1.InterfaceObservation) bool { return strings.EqualFold(nic.MAC, mac) }); i >= 0 && !seen[mac] {
			seen[mac] = true
			metrics = appendSeries(metrics, interfaceSeries, s.Interfaces[device], slices.Concat(labels, []string{status.Interfaces[i].Name, mac}))
		}
	}
	return metrics
}

func appendSeries(metrics []prometheus.Metric, all []series, figures hypervisor.Figures, labels []string) []prometheus.Metric {
	for _, s := range all {
		for direction, name := range s.figures {
			value, known := figures[name]
			if !known {
				continue
			}
			values := labels
			if direction != "" {
				values = append(slices.Clip(labels), direction)
			}
			metrics = append(metrics, prometheus.MustNewConstMetric(s.Desc, s.kind, float64(value)*s.unit, values...))
		}
	}
	return metrics
}

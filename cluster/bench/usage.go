package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/prometheus/procfs"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const (
	callsMetric    = "provider_libvirt_calls_total"
	requestsMetric = "rest_client_requests_total"
	cpuMetric      = "process_cpu_seconds_total"
	memoryMetric   = "process_resident_memory_bytes"
)

var writeMethods = []string{"POST", "PUT", "PATCH", "DELETE"}

// usage is what the provider did between two readings of its metrics.
type usage struct {
	configs       []string
	before, after harness.Metrics
	// cpu is the seconds that each of the lab's programs used meanwhile.
	cpu map[string]float64
}

func (s *site) metered(ctx context.Context, work func() error) (u usage, err error) {
	u.configs = s.metering
	if u.before, err = harness.TryMetrics(ctx); err != nil {
		return u, err
	}
	earlier := cpuByProgram()
	if err := work(); err != nil {
		return u, err
	}
	u.cpu = cpuByProgram()
	for program, seconds := range earlier {
		u.cpu[program] -= seconds
	}
	u.after, err = harness.TryMetrics(ctx)
	return u, err
}

func (u usage) of(metric string, labels ...string) (total float64) {
	rise := func(labels ...string) float64 {
		return u.after.Sum(metric, labels...) - u.before.Sum(metric, labels...)
	}
	if metric != callsMetric {
		return rise(labels...)
	}
	// The series of an earlier site go when its config does, which may be in between.
	for _, config := range u.configs {
		total += rise(append(labels, "config="+config)...)
	}
	return total
}

func (u usage) apiWrites() (writes float64) {
	for _, method := range writeMethods {
		writes += u.of(requestsMetric, "method="+method)
	}
	return writes
}

// perResource adds the rows that are the same on any machine.
func (b *bench) perResource(u usage, resources int) {
	each := func(work string, total float64) {
		b.add(row{work: "  " + work, provider: fmt.Sprintf("%.2f", total/float64(resources))})
	}
	each("libvirt calls per resource", u.of(callsMetric))
	each("of them mutating", u.of(callsMetric, "mutating=true"))
	each("API writes per resource", u.apiWrites())
	for _, program := range programs {
		each("CPU per resource, ms: "+program, 1000*u.cpu[program])
	}
	if !b.Verbose {
		return
	}
	for _, call := range labelValues(u.after, callsMetric, "call") {
		if total := u.of(callsMetric, "call="+call); total > 0 {
			each("  "+call, total)
		}
	}
}

func labelValues(metrics harness.Metrics, metric, label string) []string {
	var values []string
	for _, series := range metrics[metric].GetMetric() {
		for _, pair := range series.GetLabel() {
			if pair.GetName() == label {
				values = append(values, pair.GetValue())
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// programs share the machine's cores, so their CPU time shows which of them sets the pace.
var programs = []string{"provider", "libvirtd", "kube-apiserver", "etcd", "kube-controller", "crossplane", "function"}

// cpuByProgram counts a program's finished children with it, such as libvirtd's qemu-img.
func cpuByProgram() map[string]float64 {
	seconds := map[string]float64{}
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		if stat, err := p.Stat(); err == nil {
			seconds[stat.Comm] += stat.CPUTime() + procfs.ProcStat{UTime: uint(stat.CUTime), STime: uint(stat.CSTime)}.CPUTime()
		}
	}
	return seconds
}

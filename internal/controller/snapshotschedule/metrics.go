package snapshotschedule

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

var (
	labels    = []string{"schedule_namespace", "schedule"}
	ageMetric = prometheus.NewDesc("provider_libvirt_backup_age_seconds",
		"Age of a SnapshotSchedule's last good Snapshot, or of the schedule while it has none.", labels, nil)
	maxAgeMetric = prometheus.NewDesc("provider_libvirt_backup_max_age_seconds",
		"Age at which a SnapshotSchedule has missed a whole run. It is 0 for an invalid schedule, and absent for a suspended one.", labels, nil)
)

// collector reads the schedules at each scrape, so that a deleted one leaves no series.
type collector struct {
	kube client.Reader
}

func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- ageMetric
	descriptions <- maxAgeMetric
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var schedules v1alpha1.SnapshotScheduleList
	// It fails only until the cache has started.
	_ = c.kube.List(ctx, &schedules, client.UnsafeDisableDeepCopy)
	for i := range schedules.Items {
		s := &schedules.Items[i]
		since, maxAge := lastGood(s)
		metrics <- prometheus.MustNewConstMetric(ageMetric, prometheus.GaugeValue, time.Since(since).Seconds(), s.Namespace, s.Name)
		if !s.Spec.Suspend {
			metrics <- prometheus.MustNewConstMetric(maxAgeMetric, prometheus.GaugeValue, maxAge.Seconds(), s.Namespace, s.Name)
		}
	}
}

// lastGood gives the time that the age counts from, and the age at which the second run after it is due.
func lastGood(s *v1alpha1.SnapshotSchedule) (since time.Time, maxAge time.Duration) {
	if since = s.CreationTimestamp.Time; len(s.Status.Snapshots) > 0 {
		since = s.Status.Snapshots[0].TakenAt.Time
	}
	times, err := parseCalendar(s.Spec.Schedule, s.Spec.TimeZone)
	if err != nil {
		return since, 0
	}
	return since, times.next(times.next(since)).Sub(since)
}

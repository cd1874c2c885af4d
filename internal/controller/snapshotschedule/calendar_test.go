package snapshotschedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const minutes = "01-02 15:04"

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-"+minutes, "2027-"+text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// In 2027 Berlin's clocks change on 28 March and 31 October at 01:00 UTC, and New York's on 14 March and 7 November.
func TestRuns(t *testing.T) {
	for _, c := range []struct{ name, schedule, zone, after, want string }{
		{"in UTC", "0 2 * * *", "UTC", "01-01 02:00", "01-02 02:00, 01-03 02:00, 01-04 02:00"},
		{"with spaces and a name", " 15  9 * * MON\n", "Asia/Kolkata", "01-01 00:00", "01-04 03:45, 01-11 03:45, 01-18 03:45"},
		{"an hour that is skipped", "30 2 * * *", "Europe/Berlin", "03-27 00:00", "03-27 01:30, 03-28 01:30, 03-29 00:30"},
		{"an hour that comes twice", "30 2 * * *", "Europe/Berlin", "10-30 00:00", "10-30 00:30, 10-31 01:30, 11-01 01:30"},
		{"an hour that is skipped in the west", "30 2 * * *", "America/New_York", "03-13 00:00", "03-13 07:30, 03-14 06:30, 03-15 06:30"},
		{"an hour that comes twice in the west", "30 1 * * *", "America/New_York", "11-06 00:00", "11-06 05:30, 11-07 05:30, 11-08 06:30"},
		{"hourly in spring", "@hourly", "Europe/Berlin", "03-27 23:30", "03-28 00:00, 03-28 01:00, 03-28 02:00"},
		{"hourly in autumn", "0 * * * *", "Europe/Berlin", "10-30 23:30", "10-31 00:00, 10-31 01:00, 10-31 02:00"},
	} {
		times, err := parseCalendar(c.schedule, c.zone)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		var runs []string
		for run := at(t, c.after); len(runs) < 3; {
			run = times.next(run)
			runs = append(runs, run.UTC().Format(minutes))
		}
		if got := strings.Join(runs, ", "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestBadSchedules(t *testing.T) {
	for _, c := range []struct{ schedule, zone, want string }{
		{"0 24 * * *", "UTC", "hour (0-23)"},
		{"0 2 * * 7", "UTC", "0-6, from Sunday"},
		{"0 0 30 2 *", "UTC", "no year has"},
		{"0 2 * * *", "CEST", "not a time zone"},
		{"0 2 * * *", "Local", "not a time zone"},
	} {
		if _, err := parseCalendar(c.schedule, c.zone); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %s: got %v, want %q", c.schedule, c.zone, err, c.want)
		}
	}
	if _, err := parseCalendar("0 0 29 2 *", "UTC"); err != nil {
		t.Errorf("a leap day: %v", err)
	}
}

func TestDowntimeMakesOneRun(t *testing.T) {
	times, _ := parseCalendar("0 2 * * *", "UTC")
	for _, c := range []struct{ last, now, want string }{
		{"01-01 02:00", "01-02 01:59", "none"},
		{"01-01 02:00", "01-02 02:00", "01-02 02:00"},
		{"01-01 02:00", "09-09 01:00", "09-08 02:00"},
		{"01-05 02:00", "01-02 03:00", "none"},
	} {
		got := "none"
		if due := times.due(at(t, c.last), at(t, c.now)); !due.IsZero() {
			got = due.Format(minutes)
		}
		if got != c.want {
			t.Errorf("from %s to %s: got %s, want %s", c.last, c.now, got, c.want)
		}
	}
}

func TestDailyScheduleRunsOnEachDayOfAYear(t *testing.T) {
	start := at(t, "01-01 00:00")
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Cairo"}).Draw(t, "zone")
		times, err := parseCalendar(fmt.Sprintf("%d %d * * *", rapid.IntRange(0, 59).Draw(t, "minute"), rapid.IntRange(0, 23).Draw(t, "hour")), zone)
		if err != nil {
			t.Fatal(err)
		}
		last := times.next(start)
		for range 365 {
			run := times.next(last)
			if gap := run.Sub(last); gap < 23*time.Hour || gap > 25*time.Hour {
				t.Fatalf("%s follows %s", run, last)
			}
			if due := times.due(last, run.Add(time.Hour)); !due.Equal(run) {
				t.Fatalf("an hour after %s, %s is due", run, due)
			}
			last = run
		}
	})
}

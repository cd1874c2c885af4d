package snapshotschedule

import (
	"fmt"
	"strings"
	"time"
	// The provider's image has no time zones of its own.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
)

// calendar gives the times of a schedule.
type calendar struct {
	fields *cron.SpecSchedule
	zone   *time.Location
}

func parseCalendar(schedule, timeZone string) (calendar, error) {
	zone, err := time.LoadLocation(timeZone)
	if err != nil || timeZone == "Local" {
		return calendar{}, fmt.Errorf("timeZone: %q is not a time zone; write one like Europe/Berlin or UTC", timeZone)
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(schedule))
	fields, hasFields := parsed.(*cron.SpecSchedule)
	if err != nil || !hasFields {
		return calendar{}, fmt.Errorf("schedule: %q cannot be read (%w); write the minute (0-59), hour (0-23), day (1-31), month (1-12) and day of the week (0-6, from Sunday), like \"0 2 * * *\"", schedule, err)
	}
	c := calendar{fields: fields, zone: zone}
	// The library looks five years ahead, which from here includes a leap day.
	if c.next(time.Date(2023, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return calendar{}, fmt.Errorf("schedule: %q names a day that no year has; correct the day or the month", schedule)
	}
	return c, nil
}

// next gives the first run after a time. A schedule for every hour goes by the time that passes. Any other goes by the wall clock,
// and runs once on the days when that skips its hour or shows it twice.
func (c calendar) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	local := after.In(c.zone)
	if c.fields.Hour&everyHour == everyHour {
		return c.fields.Next(local)
	}
	for wall := sameClock(local, time.UTC); ; {
		if wall = c.fields.Next(wall); wall.IsZero() {
			return wall
		}
		if run := sameClock(wall, c.zone); run.After(after) {
			return run
		}
	}
}

func sameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

// due gives the latest run that is after last and not after now, or the zero time. The runs before it are missed for good.
func (c calendar) due(last, now time.Time) (due time.Time) {
	// It looks back in growing steps, since a long downtime has very many runs.
	for back := time.Hour; ; back *= 2 {
		from := now.Add(-back)
		if from.Before(last) {
			from = last
		}
		for run := c.next(from); !run.IsZero() && !run.After(now); run = c.next(run) {
			due = run
		}
		if !due.IsZero() || from.Equal(last) {
			return due
		}
	}
}

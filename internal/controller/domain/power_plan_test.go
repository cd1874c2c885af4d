package domain

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

type powerFact func(*powerInput)

// powerOf is the input for a running guest of ours with the given fields, after the facts have changed it.
func powerOf(t *testing.T, fields string, facts ...powerFact) powerInput {
	t.Helper()
	in := powerInput{spec: &v1alpha1.DomainParameters{}, activity: hypervisor.Running, ours: true, specUsable: true, now: time.Unix(1e9, 0)}
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), in.spec); err != nil {
		t.Fatal(err)
	}
	for _, fact := range facts {
		fact(&in)
	}
	return in
}

func adopted(in *powerInput) { in.state.Adopted = true }

func TestTheNextStepForAGuestThatHasAProcess(t *testing.T) {
	is := func(activity hypervisor.Activity) powerFact { return func(in *powerInput) { in.activity = activity } }
	asked := func(first, last time.Duration) powerFact {
		return func(in *powerInput) { in.run.StoppingSince, in.pressedAt = in.now.Add(-first), in.now.Add(-last) }
	}
	deleting := func(in *powerInput) { in.deleting = true }
	starting := func(in *powerInput) { in.starting = true }
	foreign := func(in *powerInput) { in.ours = false }
	blocked := func(in *powerInput) { in.specUsable = false }
	outdated := func(in *powerInput) { in.restartRequired = true }
	tokenSeen := func(in *powerInput) { in.state.RestartToken = "a" }
	restartNoted := func(in *powerInput) { in.run.Restart = true }
	stop := func(next step) powerPlan { return powerPlan{step: next, stopping: true} }
	wait := func(d time.Duration) powerPlan { return powerPlan{stopping: true, wait: d} }
	type facts = []powerFact
	const stopped, automatic, token, second = "powerState: Stopped", "restartPolicy: Automatic", "restartToken: a", time.Second

	for name, tc := range map[string]struct {
		fields string
		facts  facts
		want   powerPlan
	}{
		"running":                {"", nil, powerPlan{}},
		"paused by hand":         {"", facts{is(hypervisor.PausedByUser)}, powerPlan{step: resume}},
		"asleep":                 {"", facts{is(hypervisor.Sleeping)}, powerPlan{step: resume}},
		"paused for a migration": {"", facts{is(hypervisor.PausedByJob)}, powerPlan{}},
		"paused and unmanaged":   {"powerState: Unmanaged", facts{is(hypervisor.PausedByUser)}, powerPlan{}},
		"paused and adopted":     {"", facts{adopted, is(hypervisor.PausedByUser)}, powerPlan{}},

		"to be stopped":                {stopped, nil, stop(askToStop)},
		"just asked":                   {stopped, facts{asked(second, second)}, wait(4 * second)},
		"asked a while ago":            {stopped, facts{asked(time.Minute, pressInterval)}, stop(askToStop)},
		"near the deadline":            {stopped, facts{asked(119*second, 0)}, wait(second)},
		"at the deadline":              {stopped, facts{asked(2*time.Minute, 0)}, stop(forceOff)},
		"with a longer timeout":        {stopped + ", shutdownTimeout: 1h", facts{asked(30*time.Minute, 0)}, wait(pressInterval)},
		"with no timeout":              {stopped + ", shutdownTimeout: 0s", nil, stop(turnOff)},
		"to be stopped, and paused":    {stopped, facts{is(hypervisor.PausedByUser)}, stop(resume)},
		"to be stopped, and crashed":   {stopped, facts{is(hypervisor.Crashed)}, stop(turnOff)},
		"to be stopped as it starts":   {stopped, facts{starting}, stop(turnOff)},
		"to be stopped, with a typo":   {stopped, facts{blocked}, stop(askToStop)},
		"no longer to be stopped":      {"", facts{asked(time.Hour, 0)}, powerPlan{step: cancelShutdown}},
		"restarting, and then blocked": {"", facts{restartNoted, asked(time.Hour, 0), blocked}, powerPlan{}},

		"deleted":                    {"powerState: Unmanaged", facts{deleting, blocked}, stop(askToStop)},
		"deleted, at the deadline":   {"", facts{deleting, asked(15*second, 0)}, stop(forceOff)},
		"deleted, with its own time": {"shutdownTimeout: 1m", facts{deleting, asked(15*second, 0)}, wait(pressInterval)},
		"deleted while paused":       {"", facts{deleting, is(hypervisor.PausedByUser)}, stop(turnOff)},

		"outdated":                       {"", facts{outdated}, powerPlan{}},
		"outdated and automatic":         {automatic, facts{outdated}, stop(askToStop)},
		"up to date and automatic":       {automatic, nil, powerPlan{}},
		"outdated, automatic, unmanaged": {automatic + ", powerState: Unmanaged", facts{outdated}, powerPlan{}},
		"a new token":                    {token, nil, stop(askToStop)},
		"a token that was acted on":      {token, facts{tokenSeen}, powerPlan{}},
		"a token that is being acted on": {token, facts{tokenSeen, restartNoted}, stop(askToStop)},
		"a token that was removed":       {"", facts{tokenSeen}, powerPlan{}},
		"a token at adoption":            {token, facts{adopted, foreign}, powerPlan{}},
		"a token after adoption":         {token, facts{adopted}, stop(askToStop)},
		"a token beside a typo":          {token, facts{blocked}, powerPlan{}},
	} {
		if got := powerOf(t, tc.fields, tc.facts...).planActive(); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestThePowerStateAndAutostartThatAreEnforced(t *testing.T) {
	restarting := func(in *powerInput) { in.state.Restarting = true }
	for name, tc := range map[string]struct {
		in    powerInput
		power v1alpha1.PowerState
		// autostart is what becomes of a setting that is off, and of one that is on.
		autostart [2]bool
	}{
		"by default":             {powerOf(t, ""), v1alpha1.PowerRunning, [2]bool{true, true}},
		"stopped":                {powerOf(t, "powerState: Stopped"), v1alpha1.PowerStopped, [2]bool{false, false}},
		"stopped with autostart": {powerOf(t, "powerState: Stopped, autostart: true"), v1alpha1.PowerStopped, [2]bool{true, true}},
		"adopted":                {powerOf(t, "", adopted), v1alpha1.PowerUnmanaged, [2]bool{false, true}},
		"adopted and restarting": {powerOf(t, "", adopted, restarting), v1alpha1.PowerRunning, [2]bool{false, true}},
		"adopted with both":      {powerOf(t, "powerState: Running, autostart: false", adopted), v1alpha1.PowerRunning, [2]bool{false, false}},
	} {
		if power, autostart := tc.in.wanted(), [2]bool{tc.in.autostart(false), tc.in.autostart(true)}; power != tc.power || autostart != tc.autostart {
			t.Errorf("%s: got %s and %v, want %s and %v", name, power, autostart, tc.power, tc.autostart)
		}
	}
}

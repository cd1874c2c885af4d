package controller

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// addWhenComplete runs setup, and only then adds its controllers to the running manager. controller-runtime's builder adds a
// controller before its watches, so it would otherwise start reconciling with only some of them.
func addWhenComplete(mgr ctrl.Manager, setup func(ctrl.Manager) error) error {
	deferred := &deferringManager{Manager: mgr}
	if err := setup(deferred); err != nil {
		return err
	}
	for _, runnable := range deferred.added {
		if err := mgr.Add(runnable); err != nil {
			return err
		}
	}
	return nil
}

type deferringManager struct {
	ctrl.Manager
	added []manager.Runnable
}

func (m *deferringManager) Add(runnable manager.Runnable) error {
	m.added = append(m.added, runnable)
	return nil
}

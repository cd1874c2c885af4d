package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// The accessors that angryjet does not generate.

// GetManagedStatus returns the part of status that all managed kinds have.
func (p *Pool) GetManagedStatus() *xpv2.ManagedResourceStatus { return &p.Status.ManagedResourceStatus }

// GetLastHandledReconcileAt returns the last reconcile request that was handled.
func (p *Pool) GetLastHandledReconcileAt() string { return p.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt notes that a reconcile request was handled.
func (p *Pool) SetLastHandledReconcileAt(token string) { p.Status.LastHandledReconcileAt = token }

// GetManagedStatus returns the part of status that all managed kinds have.
func (v *Volume) GetManagedStatus() *xpv2.ManagedResourceStatus {
	return &v.Status.ManagedResourceStatus
}

// GetLastHandledReconcileAt returns the last reconcile request that was handled.
func (v *Volume) GetLastHandledReconcileAt() string { return v.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt notes that a reconcile request was handled.
func (v *Volume) SetLastHandledReconcileAt(token string) { v.Status.LastHandledReconcileAt = token }

// GetManagedStatus returns the part of status that all managed kinds have.
func (n *Network) GetManagedStatus() *xpv2.ManagedResourceStatus {
	return &n.Status.ManagedResourceStatus
}

// GetLastHandledReconcileAt returns the last reconcile request that was handled.
func (n *Network) GetLastHandledReconcileAt() string { return n.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt notes that a reconcile request was handled.
func (n *Network) SetLastHandledReconcileAt(token string) { n.Status.LastHandledReconcileAt = token }

// GetManagedStatus returns the part of status that all managed kinds have.
func (d *Domain) GetManagedStatus() *xpv2.ManagedResourceStatus {
	return &d.Status.ManagedResourceStatus
}

// GetLastHandledReconcileAt returns the last reconcile request that was handled.
func (d *Domain) GetLastHandledReconcileAt() string { return d.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt notes that a reconcile request was handled.
func (d *Domain) SetLastHandledReconcileAt(token string) { d.Status.LastHandledReconcileAt = token }

// GetHost returns status.atProvider.host.
func (p *Pool) GetHost() string { return p.Status.AtProvider.Host }

// SetHost sets status.atProvider.host.
func (p *Pool) SetHost(config string) { p.Status.AtProvider.Host = config }

// IsReplicated says whether a HostGroup has the object on every host.
func (p *Pool) IsReplicated() bool { return true }

// GetHost returns status.atProvider.host.
func (v *Volume) GetHost() string { return v.Status.AtProvider.Host }

// SetHost sets status.atProvider.host.
func (v *Volume) SetHost(config string) { v.Status.AtProvider.Host = config }

// IsReplicated says whether a HostGroup has the object on every host.
func (v *Volume) IsReplicated() bool { return v.Spec.ForProvider.Replicated }

// GetHost returns status.atProvider.host.
func (n *Network) GetHost() string { return n.Status.AtProvider.Host }

// SetHost sets status.atProvider.host.
func (n *Network) SetHost(config string) { n.Status.AtProvider.Host = config }

// IsReplicated says whether a HostGroup has the object on every host.
func (n *Network) IsReplicated() bool { return true }

// GetHost returns status.atProvider.host.
func (d *Domain) GetHost() string { return d.Status.AtProvider.Host }

// SetHost sets status.atProvider.host.
func (d *Domain) SetHost(config string) { d.Status.AtProvider.Host = config }

// IsReplicated says whether a HostGroup has the object on every host.
func (d *Domain) IsReplicated() bool { return false }

// GetManagedStatus returns the part of status that all managed kinds have.
func (s *Snapshot) GetManagedStatus() *xpv2.ManagedResourceStatus {
	return &s.Status.ManagedResourceStatus
}

// GetLastHandledReconcileAt returns the last reconcile request that was handled.
func (s *Snapshot) GetLastHandledReconcileAt() string { return s.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt notes that a reconcile request was handled.
func (s *Snapshot) SetLastHandledReconcileAt(token string) { s.Status.LastHandledReconcileAt = token }

// GetHost returns status.atProvider.host.
func (s *Snapshot) GetHost() string { return s.Status.AtProvider.Host }

// SetHost sets status.atProvider.host.
func (s *Snapshot) SetHost(config string) { s.Status.AtProvider.Host = config }

// IsReplicated says whether a HostGroup has the object on every host.
func (s *Snapshot) IsReplicated() bool { return false }

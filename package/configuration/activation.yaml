# The Compositions need Domain, Volume, Snapshot and SnapshotSchedule, and the platform's own manifests Pool, Network and HostGroup.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: configuration-libvirt
spec:
  activate:
    - domains.libvirt.m.crossplane.io
    - hostgroups.libvirt.m.crossplane.io
    - networks.libvirt.m.crossplane.io
    - pools.libvirt.m.crossplane.io
    - snapshots.libvirt.m.crossplane.io
    - snapshotschedules.libvirt.m.crossplane.io
    - volumes.libvirt.m.crossplane.io

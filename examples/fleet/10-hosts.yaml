# The only file that grows with the number of hosts. These are the lab's; for real ones, see ../hosts.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: kvm1
spec:
  uri: qemu:///system?socket=/run/lab/state/hosts/kvm1/run/libvirt-sock
  allowedNamespaces: [libvirt-machines]
  virtType: qemu
  allocatable: {cpus: 2, memory: 2Gi}
  migration: {address: 10.100.1.1}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: kvm2
spec:
  uri: qemu:///system?socket=/run/lab/state/hosts/kvm2/run/libvirt-sock
  allowedNamespaces: [libvirt-machines]
  virtType: qemu
  allocatable: {cpus: 2, memory: 2Gi}
  migration: {address: 10.100.1.2}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: kvm3
spec:
  uri: qemu:///system?socket=/run/lab/state/hosts/kvm3/run/libvirt-sock
  allowedNamespaces: [libvirt-machines]
  virtType: qemu
  allocatable: {cpus: 2, memory: 2Gi}
  migration: {address: 10.100.1.3}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: HostGroup
metadata:
  name: rack-1
spec:
  hosts: [kvm1, kvm2, kvm3]
  quotas:
    - {tenant: demo, machines: 5, memory: 2Gi}

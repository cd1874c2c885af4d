apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: XVirtualMachine
metadata:
  name: etcd-1-x7k2p
  # A claim's labels reach its composite, and must not choose the tenant.
  labels: {libvirt.m.crossplane.io/tenant: another}
spec:
  claimRef: {apiVersion: compute.libvirt.crossplane.io/v1alpha1, kind: VirtualMachine, namespace: shop, name: etcd-1}
  image: debian-12
  location: rack-1
  network: default
  cpus: 1
  memory: 1Gi
  powerState: Running
  spreadGroup: etcd
  onMove: LiveOrRestart
  dataDisks: [{name: data, size: 10Gi, reclaimPolicy: Retain}]

apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: XVirtualMachine
metadata: {name: web-x7k2p}
spec:
  claimRef: {apiVersion: compute.libvirt.crossplane.io/v1alpha1, kind: VirtualMachine, namespace: shop, name: web}
  image: debian-12
  location: default
  network: default
  cpus: 1
  memory: 1Gi
  powerState: Running

apiVersion: compute.libvirt.m.crossplane.io/v1alpha1
kind: Instance
metadata: {namespace: ci, name: builder}
spec:
  image: debian-12
  location: rack-2
  network: office
  address: 10.0.0.110
  cpus: 8
  memory: 8589934592
  diskSize: 40G
  powerState: Stopped
  writeConnectionSecretToRef: {name: builder}

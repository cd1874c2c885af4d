# No claim names a host. The spreadGroup keeps the first two apart, also when a host is drained.
apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata:
  name: web-1
  namespace: demo
spec:
  image: tiny
  memory: 256Mi
  spreadGroup: web
  userData: |
    Hello from web-1.
  writeConnectionSecretToRef:
    name: web-1
---
apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata:
  name: web-2
  namespace: demo
spec:
  image: tiny
  memory: 256Mi
  spreadGroup: web
  userData: |
    Hello from web-2.
  writeConnectionSecretToRef:
    name: web-2
---
apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata:
  name: web-3
  namespace: demo
spec:
  image: tiny
  memory: 256Mi
  userData: |
    Hello from web-3.
  writeConnectionSecretToRef:
    name: web-3

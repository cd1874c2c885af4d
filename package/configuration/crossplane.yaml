apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-libvirt
  annotations:
    meta.crossplane.io/source: github.com/providerlibvirt/provider-libvirt
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Virtual machines on libvirt hosts for application teams, as VirtualMachine and Instance.
spec:
  crossplane:
    version: ">=v2.4.0-0"
  dependsOn:
    # cluster/xpkg fills in the registry and version that all three packages are built with.
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: ${REGISTRY}/provider-libvirt
      version: ">=${VERSION}"
    - apiVersion: pkg.crossplane.io/v1
      kind: Function
      package: ${REGISTRY}/function-libvirt
      version: ">=${VERSION}"

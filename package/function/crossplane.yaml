apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-libvirt
  annotations:
    meta.crossplane.io/source: github.com/providerlibvirt/provider-libvirt
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Composes the Domain and Volumes of each VirtualMachine and Instance.
spec:
  capabilities: [composition]
  crossplane:
    version: ">=v2.4.0-0"

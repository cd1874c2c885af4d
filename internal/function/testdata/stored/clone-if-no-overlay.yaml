composite:
  resource:
    apiVersion: compute.libvirt.crossplane.io/v1alpha1
    kind: XVirtualMachine
    metadata:
      name: web-x7k2p
    spec:
      claimRef:
        apiVersion: compute.libvirt.crossplane.io/v1alpha1
        kind: VirtualMachine
        name: web
        namespace: shop
      cpus: 1
      image: debian-12
      location: default
      memory: 1Gi
      network: default
      powerState: Running
resources:
  machine:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Domain
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":false,"cloneIfNoOverlay":true,"firmware":"","hostname":"shop-web-8e4678d3","name":"shop-web-8e4678d3","namespace":"libvirt-machines","network":{"network":"machines"},"networkName":"default","pool":"machines","providerConfig":"default","version":1}'
          compute.libvirt.crossplane.io/spec-digest: e3b7fbfe49c1eca5
        name: shop-web-8e4678d3
        namespace: libvirt-machines
      spec:
        forProvider:
          cloudInit:
            metaData:
              value: '{"instance-id":"shop-web-8e4678d3","local-hostname":"shop-web-8e4678d3"}'
          disks:
          - name: root
            volumeRef:
              name: shop-web-8e4678d3-root
          interfaces:
          - name: eth0
            network: machines
          memory: 1Gi
          powerState: Running
          vcpus: 1
        providerConfigRef:
          kind: ClusterProviderConfig
          name: default
        writeConnectionSecretToRef:
          name: shop-web-8e4678d3
  root:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Volume
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":false,"cloneIfNoOverlay":true,"firmware":"","hostname":"shop-web-8e4678d3","name":"shop-web-8e4678d3","namespace":"libvirt-machines","network":{"network":"machines"},"networkName":"default","pool":"machines","providerConfig":"default","version":1}'
          compute.libvirt.crossplane.io/spec-digest: 41926a8bb2e414bc
        name: shop-web-8e4678d3-root
        namespace: libvirt-machines
      spec:
        forProvider:
          backingStore:
            volume:
              name: debian-12
              pool: images
          cloneIfNoOverlay: true
          pool: machines
        providerConfigRef:
          kind: ClusterProviderConfig
          name: default

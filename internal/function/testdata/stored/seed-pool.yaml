composite:
  resource:
    apiVersion: compute.libvirt.m.crossplane.io/v1alpha1
    kind: Instance
    metadata:
      name: builder
      namespace: ci
    spec:
      address: 10.0.0.110
      cpus: 8
      diskSize: 40G
      image: debian-12
      location: rack-2
      memory: 8589934592
      network: office
      powerState: Stopped
      writeConnectionSecretToRef:
        name: builder
resources:
  machine:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Domain
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":true,"cloneIfNoOverlay":true,"firmware":"efi","hostname":"ci-builder-e9d1a285","name":"ci-builder-e9d1a285","namespace":"ci","network":{"bridge":"br0"},"networkName":"office","pool":"vg0","providerConfig":"rack-2","seedPool":"seeds","version":1}'
          compute.libvirt.crossplane.io/spec-digest: 330099a04c23db27
        name: ci-builder-e9d1a285
        namespace: ci
      spec:
        forProvider:
          cloudInit:
            metaData:
              value: '{"instance-id":"ci-builder-e9d1a285","local-hostname":"ci-builder-e9d1a285"}'
            pool: seeds
          disks:
          - name: root
            volumeRef:
              name: ci-builder-e9d1a285-root
          firmware:
            type: efi
          interfaces:
          - addresses:
            - 10.0.0.110
            bridge: br0
            name: eth0
          memory: 8589934592
          powerState: Stopped
          vcpus: 8
        providerConfigRef:
          kind: ClusterProviderConfig
          name: rack-2
        writeConnectionSecretToRef:
          name: builder
  root:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Volume
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":true,"cloneIfNoOverlay":true,"firmware":"efi","hostname":"ci-builder-e9d1a285","name":"ci-builder-e9d1a285","namespace":"ci","network":{"bridge":"br0"},"networkName":"office","pool":"vg0","providerConfig":"rack-2","seedPool":"seeds","version":1}'
          compute.libvirt.crossplane.io/spec-digest: 668a4be741136d34
        name: ci-builder-e9d1a285-root
        namespace: ci
      spec:
        forProvider:
          capacity: 40G
          cloneFrom:
            volume:
              name: debian-12
              pool: images
          pool: vg0
        providerConfigRef:
          kind: ClusterProviderConfig
          name: rack-2

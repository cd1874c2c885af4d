composite:
  resource:
    apiVersion: compute.libvirt.crossplane.io/v1alpha1
    kind: XVirtualMachine
    metadata:
      name: db.main-9q4zt
    spec:
      address: 192.168.150.10
      claimRef:
        apiVersion: compute.libvirt.crossplane.io/v1alpha1
        kind: VirtualMachine
        name: db.main
        namespace: shop
      cpus: 4
      dataDisks:
      - name: scratch
        reclaimPolicy: Delete
        size: 0.5Gi
      - name: data
        reclaimPolicy: Retain
        size: "50000000000"
      diskSize: 21474836480
      image: debian-12
      location: default
      memory: 2048Mi
      network: default
      powerState: Running
      restartToken: "2"
      sshAuthorizedKeys:
      - ssh-ed25519 AAAAC3Nz <me> & é
      userData: |
        #cloud-config
        users: [{name: postgres}]
      writeConnectionSecretToRef:
        name: 6f1c
        namespace: crossplane-system
resources:
  data-data:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Volume
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":false,"firmware":"","hostname":"shop-db-main-fe79a9f8","name":"shop-db.main-fe79a9f8","namespace":"libvirt-machines","network":{"network":"machines"},"networkName":"default","pool":"machines","providerConfig":"default","version":1}'
          compute.libvirt.crossplane.io/spec-digest: 1a8058bcb49d39cc
        name: shop-db.main-fe79a9f8-data-data
        namespace: libvirt-machines
      spec:
        forProvider:
          capacity: "50000000000"
          pool: machines
        managementPolicies:
        - Observe
        - Create
        - Update
        providerConfigRef:
          kind: ClusterProviderConfig
          name: default
  data-scratch:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Volume
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":false,"firmware":"","hostname":"shop-db-main-fe79a9f8","name":"shop-db.main-fe79a9f8","namespace":"libvirt-machines","network":{"network":"machines"},"networkName":"default","pool":"machines","providerConfig":"default","version":1}'
          compute.libvirt.crossplane.io/spec-digest: 8b1d6712a1f1d753
        name: shop-db.main-fe79a9f8-data-scratch
        namespace: libvirt-machines
      spec:
        forProvider:
          capacity: 0.5Gi
          pool: machines
        managementPolicies:
        - '*'
        providerConfigRef:
          kind: ClusterProviderConfig
          name: default
  machine:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Domain
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":false,"firmware":"","hostname":"shop-db-main-fe79a9f8","name":"shop-db.main-fe79a9f8","namespace":"libvirt-machines","network":{"network":"machines"},"networkName":"default","pool":"machines","providerConfig":"default","version":1}'
          compute.libvirt.crossplane.io/spec-digest: 971dce9a8b3eec18
        name: shop-db.main-fe79a9f8
        namespace: libvirt-machines
      spec:
        forProvider:
          cloudInit:
            metaData:
              value: '{"instance-id":"shop-db.main-fe79a9f8","local-hostname":"shop-db-main-fe79a9f8","public-keys":["ssh-ed25519
                AAAAC3Nz \u003cme\u003e \u0026 é"]}'
            userData:
              value: |
                #cloud-config
                users: [{name: postgres}]
          disks:
          - name: root
            volumeRef:
              name: shop-db.main-fe79a9f8-root
          - name: data-scratch
            serial: scratch
            volumeRef:
              name: shop-db.main-fe79a9f8-data-scratch
          - name: data-data
            serial: data
            volumeRef:
              name: shop-db.main-fe79a9f8-data-data
          interfaces:
          - addresses:
            - 192.168.150.10
            hostname: shop-db-main-fe79a9f8
            name: eth0
            network: machines
          memory: 2048Mi
          powerState: Running
          restartToken: "2"
          vcpus: 4
        providerConfigRef:
          kind: ClusterProviderConfig
          name: default
        writeConnectionSecretToRef:
          name: shop-db.main-fe79a9f8
  root:
    ready: READY_TRUE
    resource:
      apiVersion: libvirt.m.crossplane.io/v1alpha1
      kind: Volume
      metadata:
        annotations:
          compute.libvirt.crossplane.io/placement: '{"base":{"name":"debian-12","pool":"images"},"clone":false,"firmware":"","hostname":"shop-db-main-fe79a9f8","name":"shop-db.main-fe79a9f8","namespace":"libvirt-machines","network":{"network":"machines"},"networkName":"default","pool":"machines","providerConfig":"default","version":1}'
          compute.libvirt.crossplane.io/spec-digest: c0668379057692b1
        name: shop-db.main-fe79a9f8-root
        namespace: libvirt-machines
      spec:
        forProvider:
          backingStore:
            volume:
              name: debian-12
              pool: images
          capacity: 21474836480
          pool: machines
        providerConfigRef:
          kind: ClusterProviderConfig
          name: default

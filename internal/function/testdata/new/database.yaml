apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: XVirtualMachine
metadata: {name: db.main-9q4zt}
spec:
  claimRef: {apiVersion: compute.libvirt.crossplane.io/v1alpha1, kind: VirtualMachine, namespace: shop, name: db.main}
  image: debian-12
  location: default
  network: default
  address: 192.168.150.10
  cpus: 4
  memory: 2048Mi
  diskSize: 21474836480
  dataDisks:
    - {name: scratch, size: 0.5Gi, reclaimPolicy: Delete}
    - {name: data, size: "50000000000", reclaimPolicy: Retain}
  sshAuthorizedKeys: ["ssh-ed25519 AAAAC3Nz <me> & é"]
  userData: |
    #cloud-config
    users: [{name: postgres}]
  powerState: Running
  restartToken: "2"
  writeConnectionSecretToRef: {namespace: crossplane-system, name: 6f1c}

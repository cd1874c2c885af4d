data:
  namespace: libvirt-machines
  locations:
    default:
      providerConfig: default
      pool: machines
      networks:
        default: {network: machines}
      images:
        debian-12: {pool: images, volume: debian-12}
    rack-1:
      hostGroup: rack-1
      pool: machines
      networks:
        default: {network: machines}
      images:
        debian-12: {pool: images, volume: debian-12}
    rack-2:
      providerConfig: rack-2
      pool: vg0
      seedPool: seeds
      networks:
        office: {bridge: br0}
      images:
        debian-12: {pool: images, volume: debian-12, clone: true, firmware: efi}

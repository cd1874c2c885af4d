# The files in this folder stand for what users have applied. They must suit the oldest release, so change none for a new feature.
apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec:
  uri: qemu:///system
  allowedNamespaces: [platform, team]
  virtType: qemu
---
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata: {name: libvirt-catalogue}
data:
  namespace: platform
  locations:
    default:
      providerConfig: default
      pool: machines
      networks:
        default: {network: lan}
      images:
        tiny: {pool: machines, volume: tiny}
        tiny-copy: {pool: machines, volume: tiny, clone: true, firmware: bios}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata: {name: machines, namespace: platform}
spec:
  forProvider:
    path: /var/lib/libvirt/images/machines
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata: {name: tiny, namespace: platform}
spec:
  forProvider:
    poolRef: {name: machines}
    source: {url: "http://127.0.0.1:8880/guest.qcow2"}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata: {name: lan, namespace: platform}
spec:
  forProvider:
    domain: vm
    dnsmasqOptions: [no-ping]
    subnets:
      - cidr: 192.168.150.0/24
        dhcp:
          hosts:
            - {mac: "52:54:00:aa:bb:cc", name: printer, ip: 192.168.150.9}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata: {name: plain-root, namespace: platform}
spec:
  forProvider:
    poolRef: {name: machines}
    capacity: 128Mi
    backingStore:
      volumeRef: {name: tiny}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Domain
metadata: {name: plain, namespace: platform}
spec:
  writeConnectionSecretToRef: {name: plain}
  forProvider:
    memory: 192Mi
    disks:
      - {name: root, volumeRef: {name: plain-root}}
    interfaces:
      - {name: eth0, networkRef: {name: lan}, addresses: [192.168.150.10], hostname: plain}
    cloudInit:
      userData: {value: "#cloud-config\ntimezone: UTC\n"}

# A network that answers only the machines that it knows, and boots them over TFTP.
# Put the boot files in /srv/tftp on the host first, readable by everyone.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata:
  name: provisioning
spec:
  forProvider:
    subnets:
      - cidr: 192.168.103.0/24
        dhcp:
          reservedOnly: true
          boot: {file: pxelinux.0, tftpRoot: /srv/tftp}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Domain
metadata:
  name: diskless
spec:
  forProvider:
    memory: 2Gi
    boot: {order: [network]}
    interfaces:
      - name: eth0
        networkRef: {name: provisioning}
        addresses: [192.168.103.10]

# What an administrator does to a new stock machine. It runs there as root, with the values of stock.go in its environment.
set -eu
# The machine has no name server, and must not wait for one.
: >/etc/resolv.conf
# "degraded" is no reason to stop: whatever matters here fails below.
systemctl is-system-running --wait || systemctl --failed

useradd --create-home --groups libvirt "$STOCK_USER"
install --directory --owner "$STOCK_USER" --mode 700 "/home/$STOCK_USER/.ssh"
install --owner "$STOCK_USER" --mode 600 /root/.ssh/authorized_keys "/home/$STOCK_USER/.ssh"

# Otherwise each login would start the user's own systemd, which takes long under emulation.
loginctl enable-linger root "$STOCK_USER"

vgcreate "$VOLUME_GROUP" /dev/vdb

mkdir --parents "$NFS_EXPORT" "$NFS_SQUASHED_EXPORT"
# The squashed root is nobody, who could otherwise write nothing.
chmod 777 "$NFS_SQUASHED_EXPORT"
cat >>/etc/exports <<END
$NFS_EXPORT 127.0.0.1(rw,no_subtree_check,no_root_squash)
$NFS_SQUASHED_EXPORT 127.0.0.1(rw,no_subtree_check)
END
exportfs -ra

mkdir /srv/iscsi
truncate --size 256M /srv/iscsi/1 /srv/iscsi/2
cat >/etc/tgt/conf.d/lab.conf <<END
<target $ISCSI_TARGET>
	backing-store /srv/iscsi/1
	backing-store /srv/iscsi/2
	incominguser $ISCSI_USER $ISCSI_PASSWORD
</target>
END
tgt-admin --execute

# libvirt asks its emulators what they can do now, instead of during somebody's first call.
virsh capabilities
virsh domcapabilities
sync

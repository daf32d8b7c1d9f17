#!/bin/sh
# guest.sh ROOT: a hook of mmdebstrap, which turns the new system at ROOT into the guest of tests/vm.
set -eu
cd "$1"
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"

# The kernel is unpacked and not installed: it has NVMe and ext4 built in, so it needs no initramfs.
kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2 }')
version=${kernel#linux-image-}
mkdir kernel
(cd kernel && apt-get -qq -o APT::Sandbox::User=root download "$kernel" && dpkg-deb --extract ./*.deb .)
mv "kernel/boot/vmlinuz-$version" vmlinuz
mv kernel/lib/modules usr/lib
rm -r kernel
(cd "usr/lib/modules/$version/kernel" && rm -r drivers/infiniband drivers/net/ethernet drivers/scsi)
chroot . depmod "$version"

chroot . useradd --create-home --shell /bin/bash user
echo 'user ALL=(root) NOPASSWD:SETENV: /usr/bin/systemd-nspawn' >etc/sudoers.d/nspawn
chmod 440 etc/sudoers.d/nspawn
mkdir -p var/lib/systemd/linger
touch var/lib/systemd/linger/user
echo guest >etc/hostname
echo '127.0.0.1 localhost guest' >etc/hosts
: >etc/resolv.conf

# Under emulation, each unit costs seconds.
chroot . systemctl mask getty.target timers.target ldconfig.service systemd-sysusers.service \
	systemd-journal-catalog-update.service systemd-journal-flush.service systemd-update-done.service \
	systemd-update-utmp.service systemd-update-utmp-runlevel.service systemd-random-seed.service \
	systemd-machine-id-commit.service systemd-firstboot.service systemd-pstore.service systemd-remount-fs.service \
	systemd-modules-load.service kmod-static-nodes.service systemd-tmpfiles-setup-dev.service modprobe@.service \
	e2scrub_reap.service dev-hugepages.mount sys-kernel-debug.mount sys-kernel-tracing.mount
rm usr/lib/systemd/system-generators/*

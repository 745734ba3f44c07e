#!/bin/sh
# Turns a folder that `make install PREFIX=/usr` has filled into segd_VERSION_ARCH.deb:
# pack.sh FILLED_FOLDER OUT_FOLDER
set -eu
umask 022

root=$(realpath "$1")
strip "$root"/usr/bin/*
install -D -m 644 -t "$root/lib/systemd/system" deploy/systemd/segd.service
install -D -m 600 deploy/systemd/segd.default "$root/etc/default/segd"
install -D -m 644 LICENSE "$root/usr/share/doc/segd/copyright"
install -m 644 -t "$root/usr/share/doc/segd" docs/*.md
install -D -t "$root/DEBIAN" deploy/debian/postinst deploy/debian/prerm deploy/debian/postrm
echo /etc/default/segd >"$root/DEBIAN/conffiles"
(cd "$root" && find lib usr -type f -exec md5sum {} + >DEBIAN/md5sums)

# dpkg-shlibdeps only runs beside a debian/control.
install -D /dev/null "$root/../debian/control"
depends=$(cd "$root/.." && dpkg-shlibdeps -O "$root"/usr/bin/*)
version=$(sed -n 's/^#define SEG_VERSION "\(.*\)"/\1/p' core/base/version.h)
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
    -e "s/@SIZE@/$(du -sk "$root" | cut -f 1)/" -e "s/@DEPENDS@/${depends#*=}/" \
    deploy/debian/control >"$root/DEBIAN/control"

mkdir -p "$2"
dpkg-deb --root-owner-group -Zgzip --build "$root" "$2"

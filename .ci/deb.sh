#!/bin/sh
# deb.sh FOLDER: packs what `make install` installs, with systemd user units, into FOLDER.
set -eu
umask 022
mkdir -p "${1:?name a folder for the package}"
output=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

manifest() { sed -n "s/^$1 = \"\(.*\)\"$/\1/p" Cargo.toml; }
version=$(manifest version)
summary=$(manifest description)
maintainer=${MAINTAINER:-$(git log -1 --format='%cn <%ce>')}

scratch=$(mktemp -d /tmp/ra-deb.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
root=$scratch/debian/robot-army
make install DESTDIR="$root" PREFIX=/usr
install -D -m 644 -t "$root/usr/share/doc/robot-army" README.md
cd "$scratch"

# Debian's zsh looks only here.
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root"/usr/share/man/*/*

# The units are those that `robot-army units` writes, for a home that systemd fills in.
home=$scratch/home
install -D /dev/null "$home/.config/robot-army/config.toml"
env -i HOME="$home" PATH="$home/.local/bin:/usr/local/bin:/usr/bin:/bin" \
    "$root/usr/bin/robot-army" units --install >/dev/null
sed -i "s|$root||g; s|$home|%h|g" "$home"/.config/systemd/user/*
install -D -m 644 -t "$root/usr/lib/systemd/user" "$home"/.config/systemd/user/*

mkdir "$root/DEBIAN"
: >debian/control
libraries=$(dpkg-shlibdeps -O "$root"/usr/bin/*)
cat >"$root/DEBIAN/control" <<CONTROL
Package: robot-army
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${libraries#*=}, ca-certificates, git (>= 1:2.31), tmux
Recommends: gh
Suggests: bubblewrap, dtach, kitty
Section: devel
Priority: optional
Description: coding agents for labelled issues and backlog rows
 $summary.
CONTROL
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$output"

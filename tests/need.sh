#!/bin/sh
# need.sh PROGRAM...: installs whichever of these programs are missing, or says how to.
set -eu

if ! command -v cargo >/dev/null; then
    echo "Rust is missing. Install it as https://rustup.rs describes, then try again." >&2
    exit 1
fi

packages=
for program; do
    command -v "$program" >/dev/null && continue
    case $program in
    bwrap) package=bubblewrap ;;
    cc) package=build-essential ;;
    chromedriver) package=chromium-driver ;;
    dpkg-shlibdeps) package=dpkg-dev ;;
    flock) package=util-linux ;;
    node) package=nodejs ;;
    ssh-keygen) package=openssh-client ;;
    systemd-analyze) package=systemd ;;
    *) package=$program ;;
    esac
    packages="$packages $package"
done
[ -n "$packages" ] || exit 0

install="apt-get update -qq && apt-get install -qq --no-install-recommends$packages"
as_root=
[ "$(id -u)" = 0 ] || as_root='sudo -n'
if ! command -v apt-get >/dev/null || ! $as_root env DEBIAN_FRONTEND=noninteractive sh -c "$install"; then
    echo "Install these packages (the names are Debian's), then try again:$packages" >&2
    exit 1
fi

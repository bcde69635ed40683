#!/bin/sh
# Installs in each supported way, under a scratch folder, and runs the demo with what was installed.
# `cargo install --git` builds the last commit; the others build the checkout as it is.
set -eu
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$PWD/target}"

scratch=$(mktemp -d /tmp/ra-installed.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# works WAY PREFIX [FILE...]: the prefix has every binary and these files, and does the main job.
works() {
    way=$1 prefix=$2
    shift 2
    for file in bin/*.rs "$@"; do
        [ -s "$prefix/${file%.rs}" ] || { echo "$way did not install ${file%.rs}" >&2 && exit 1; }
    done
    tests/demo.sh "$prefix/bin" >/dev/null
    echo "ok: $way"
}

shells='share/bash-completion/completions/robot-army share/fish/vendor_completions.d/robot-army.fish'

make --silent install PREFIX="$scratch/by make"
# shellcheck disable=SC2086 # A list.
works 'make install' "$scratch/by make" $shells share/zsh/site-functions/_robot-army \
    share/man/man1/robot-army.1 share/man/man5/robot-army.toml.5 share/man/man7/robot-army.7

.ci/deb.sh "$scratch" >/dev/null
dpkg-deb --extract "$scratch"/*.deb "$scratch/unpacked"
units=$scratch/unpacked/usr/lib/systemd/user
if grep -r /tmp/ "$units" || ! grep -q '^ExecStart="/usr/bin/robot-army"' "$units/robot-army.service"; then
    echo "The package's units do not run /usr/bin/robot-army in the user's home" >&2
    exit 1
fi
# shellcheck disable=SC2086 # A list.
works 'make deb' "$scratch/unpacked/usr" $shells share/zsh/vendor-completions/_robot-army \
    share/man/man1/robot-army.1.gz lib/systemd/user/robot-army-poll.timer

git clone --quiet . "$scratch/source"
cargo install --quiet --locked --git "file://$scratch/source" --root "$scratch/by cargo"
rm -rf "$scratch/source"
works 'cargo install --git' "$scratch/by cargo"

#!/bin/sh
# Install the Debian packages that the tests need, where we may. Otherwise those tests skip by name.
command -v dpkg-query >/dev/null || exit 0
missing=
for package in libusb-1.0-0 libgl1 libegl1 libgomp1 strace chromium mosquitto postgresql; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0
[ "$(id -u)" = 0 ] || as_root="sudo -n"
$as_root apt-get update -qq &&
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing ||
    echo "Could not install$missing: the tests that need them will skip."

#!/usr/bin/env bash
# The manual's ways to start the daemon that need neither root nor a container.
source tests/deploy/common.sh
export SEGD_DRAIN_DELAY=0

begin "make run serves the shipped model"
serve_a_picture make run PORT=0

begin "so does the daemon of make deb, unpacked elsewhere"
make deb DIST="$scratch"
dpkg-deb --extract "$scratch"/segd_*.deb "$scratch/package"
serve_a_picture env -C "$scratch" package/usr/bin/segd --port 0

#!/usr/bin/env bash
# Gather in DIR all that install.sh needs on a rig with no network.
# Usage: deploy/bundle.sh DIR [ARCHITECTURE], where ARCHITECTURE is aarch64 (a Raspberry Pi) or x86_64.
set -euo pipefail

(($#)) || { echo "Usage: deploy/bundle.sh DIR [aarch64|x86_64]" >&2 && exit 2; }
mkdir -p "$1"
bundle=$(cd "$1" && pwd) architecture=${2:-aarch64}
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

make --silent install
pip=(.venv/bin/python -m pip --quiet)
rm -f "$bundle"/face_edge-*.whl
"${pip[@]}" wheel --no-deps --wheel-dir "$bundle" .
# Every glibc up to that of Raspberry Pi OS Bookworm.
platforms=("--platform=manylinux2014_$architecture" --platform=manylinux_2_{5,12,{17..36}}_"$architecture")
"${pip[@]}" download --only-binary=:all: "${platforms[@]}" --dest "$bundle" --constraint constraints.txt \
    "$(echo "$bundle"/face_edge-*.whl)[leds]" --requirement deploy/lgpio-build.txt
PYPI=1 "${pip[@]}" download --no-deps --dest "$bundle" --requirement deploy/lgpio.txt
.venv/bin/edge models --models "$bundle" >/dev/null

# As an archive, because a USB stick would lose its links and permissions.
deploy/fetch-python.sh "$scratch/python" "linux-$architecture-gnu"
tar --create --gzip --file "$bundle/python.tar.gz" --directory "$scratch/python" .

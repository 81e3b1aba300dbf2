#!/bin/sh
# Makes replay.png again. It needs chromium on PATH, and looks best with the font Inter.
set -eu
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go run ./cmd/winnow replay --window 12k --html "$scratch/replay.html" testdata/anthropic.json

# Chromium will not start as root with its sandbox.
if [ "$(id -u)" = 0 ]; then set -- --no-sandbox; else set --; fi
chromium "$@" --headless --disable-gpu --disable-lcd-text --hide-scrollbars --no-first-run \
	--disable-background-networking --disable-component-update --disable-sync \
	--user-data-dir="$scratch/profile" --window-size=1240,1106 \
	--screenshot=docs/img/replay.png "file://$scratch/replay.html"

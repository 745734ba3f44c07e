# shellcheck shell=bash
# For the checks in this folder. Sourced from the repository's top folder.
set -euo pipefail

scratch=$(mktemp -d)
daemon='' mounts=()
finish() {
    local status=$?
    [[ -z $daemon ]] || kill "$daemon" || true
    wait
    for mount in "${mounts[@]}"; do umount --lazy "$mount"; done
    ((status == 0)) || echo "FAILED: $step" >&2
    rm -rf --one-file-system "$scratch"
}
trap finish EXIT

step=preparing
begin() {
    step=$1
    echo "== $step"
}

# Through the daemon at SEGD_URL, to $scratch/mask.png. Any picture will do: this is one grey pixel.
segment_a_picture() {
    base64 -d >"$scratch/picture.png" \
        <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==
    clients/shell/segment.sh "$scratch/picture.png" "$scratch/mask.png"
    head -c 4 "$scratch/mask.png" | grep -q PNG
}

# Starts the daemon with the given command, has it segment the picture, and stops it.
serve_a_picture() {
    "$@" >"$scratch/log" 2>&1 &
    daemon=$!
    until SEGD_URL=$(grep -Eos 'http://127.0.0.1:[0-9]+' "$scratch/log"); do
        kill -0 "$daemon" || { tail -n 30 "$scratch/log" && exit 1; }
        sleep 1
    done
    SEGD_URL=$SEGD_URL segment_a_picture
    kill "$daemon"
    wait "$daemon" || true
    daemon=
}

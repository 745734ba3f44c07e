#!/usr/bin/env bash
# Waits until the daemon at SEGD_URL (http://localhost:8080) takes requests.
set -euo pipefail

limit=${1:-60}
if (($# > 1)) || [[ ! $limit =~ ^[1-9][0-9]*$ ]]; then
    echo "Usage: ${0##*/} [SECONDS]" >&2
    exit 2
fi

url=${SEGD_URL:-http://localhost:8080}
until problem=$(curl --silent --show-error --fail --max-time 2 "${url%/}/readyz" 2>&1); do
    if ((SECONDS > limit)); then
        echo "$url is not ready after $limit s: $problem" >&2
        exit 1
    fi
    sleep 0.2
done

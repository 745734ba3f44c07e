#!/usr/bin/env bash
# Sends one image to segd, and writes the answer only once it is whole.
#   SEGD_URL      the daemon, http://localhost:8080 by default
#   SEGD_TOKEN    its bearer token, if it has one
#   SEGD_RETRIES  further tries when it is busy or out of reach, 8 by default
set -euo pipefail

if (($# < 2)); then
    echo "Usage: ${0##*/} IMAGE OUT [OPTION=VALUE...]" >&2
    exit 2
fi
image=$1 out=$2
shift 2

fail() {
    printf '%q: %s\n' "$image" "$1" >&2
    exit 1
}
[[ -f $image && -r $image ]] || fail "not a readable file"
[[ ! $image -ef $out ]] || fail "the answer would replace it"
[[ ! -L $out && (-f $out || ! -e $out) ]] || fail "OUT is a folder, a link or a device"

options=()
for option; do options+=(--form-string "$option"); done
if [[ " $*" != *" format="* ]]; then
    case ${out,,} in
    *.json) options+=(--form-string format=json) ;;
    *.npy) options+=(--form-string format=npy) ;;
    *) options+=(--form-string format=png) ;;
    esac
fi

url=${SEGD_URL:-http://localhost:8080}
[[ $out == /* ]] || out=./$out
scratch=$(mktemp -d "${out%/*}/.segd-XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# The token comes through a pipe, where ps cannot see it, and the image on standard input,
# where curl cannot take part of its name for syntax.
post() {
    curl --silent --show-error --connect-timeout 10 --max-time 400 --write-out '%{http_code}' \
        --header @<(printf '%s' "${SEGD_TOKEN:+Authorization: Bearer $SEGD_TOKEN}") \
        --form 'image=@-;filename=image' "${options[@]}" --output "$scratch/answer" \
        --stderr "$scratch/error" "${url%/}/v1/segment" <"$image"
}

for ((try = 0; ; try++)); do
    : >"$scratch/answer"
    status=$(post) || status=broken
    case $status in
    200) break ;;
    broken) problem=$(<"$scratch/error") ;;
    429 | 502 | 503) problem="HTTP $status $(<"$scratch/answer")" ;;
    *) fail "HTTP $status $(<"$scratch/answer")" ;;
    esac
    ((try < ${SEGD_RETRIES:-8})) || fail "$problem"
    # From the second that segd's Retry-After asks for, up to 8; jitter keeps clients apart.
    sleep "$((1 << (try < 3 ? try : 3))).$((RANDOM % 5))"
done
mv -f "$scratch/answer" "$out"

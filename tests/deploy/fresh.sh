#!/usr/bin/env bash
# Does what a newcomer does, on the Debian root in the given tar file, with only make and git added.
# Further arguments go to `make test`.
[[ $$ == 1 ]] || exec unshare --mount-proc --pid --kill-child "$0" "$@"
source tests/deploy/common.sh

root=$scratch/root
mkdir -p "$root/src"
tar -xf "$1" -C "$root"
shift
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$root/src"
cp /etc/resolv.conf /etc/hosts "$root/etc"
[[ -z ${PIP_CERT:-} ]] || cp "$PIP_CERT" "$root/etc/pip-cert"
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mounts=("$root")
inside=(chroot "$root" env -i -C /src HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    ${PIP_CERT:+PIP_CERT=/etc/pip-cert})

"${inside[@]}" sh -c 'apt-get update -qq && apt-get install -qq --no-install-recommends make git &&
    git init --quiet' >/dev/null

begin "make run installs, builds and serves"
serve_a_picture "${inside[@]}" make run PORT=0

begin "make install gives programs that find the shipped model"
"${inside[@]}" make install
cp "$scratch/picture.png" "$root/tmp"
"${inside[@]}" env -C /tmp seg segment picture.png --out mask.png
cmp "$root/tmp/mask.png" "$scratch/mask.png"

begin "make test finds all that it needs"
"${inside[@]}" make test "$@"

begin "the sanitizers' runtimes are there"
for sanitizers in address,undefined thread; do
    "${inside[@]}" sh -c "echo 'int main(void) {}' | cc -fsanitize=$sanitizers -x c - -o /tmp/empty"
done
echo "A bare Debian works."

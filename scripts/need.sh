#!/bin/sh
# Installs system packages whose programs are missing, saying so first. Usage: need.sh PROGRAM:PACKAGE...
set -eu
PATH="$PATH:/usr/sbin:/sbin"
missing=""
for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null 2>&1 || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0

if command -v apt-get >/dev/null; then install="apt-get update -qq && apt-get install -y -qq"
elif command -v dnf >/dev/null; then install="dnf install -y"
elif command -v pacman >/dev/null; then install="pacman -S --noconfirm"
elif command -v zypper >/dev/null; then install="zypper install -y"
else
    echo "Install these with your package manager, then try again:$missing" >&2
    exit 1
fi
echo "Installing system packages:$missing"
if [ "$(id -u)" = 0 ]; then sh -c "$install$missing"; else sudo sh -c "$install$missing"; fi

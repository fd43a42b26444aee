#!/bin/sh
# Usage: janitor.sh DIRECTORY
# Collects cgroup paths from stdin. Once that closes, which it does however the owner ends, removes them all.
directory=$1
shift
while IFS= read -r cgroup; do set -- "$@" "$cgroup"; done

sweep() {
  for cgroup; do
    [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -exec rmdir {} + || return 1
  done
  rm -rf "$directory"
}

# The daemons are being killed at this same moment, so the first tries may find things in use.
tries=600
until sweep "$@"; do
  [ $((tries -= 1)) -gt 0 ] || exit 1
  sleep 0.1
done

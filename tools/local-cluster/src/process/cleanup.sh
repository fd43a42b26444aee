#!/bin/sh
# Usage: cleanup.sh DIRECTORY
# Reads cgroup paths from stdin until it closes, and then removes those cgroups and the directory.
# The kernel closes stdin when the parent process ends, so this also happens after SIGKILL.
directory=$1
shift
while IFS= read -r cgroup; do set -- "$@" "$cgroup"; done

remove_all() {
  for cgroup; do
    [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -exec rmdir {} + || return 1
  done
  rm -rf "$directory"
}

# The daemons are being killed at this same moment, so the first tries may find things in use.
tries=600
until remove_all "$@"; do
  [ $((tries -= 1)) -gt 0 ] || exit 1
  sleep 0.1
done

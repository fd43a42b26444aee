#!/bin/sh
# Usage: join.sh FILE COMMAND...
# Runs the command in the cgroups that the file lists, one on each line.
set -e
while IFS= read -r cgroup; do echo $$ >"$cgroup/cgroup.procs"; done <"$1"
shift
exec "$@"

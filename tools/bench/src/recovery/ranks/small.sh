# Usage: small.sh [no-handler]. A rank that reports its start, in the format that reports.ts reads, and then waits.
at=$EPOCHREALTIME
[ "$1" = no-handler ] || trap 'exit 143' TERM
echo "runs $at $RANK $MUSTER_ATTEMPT $$ $(readlink /proc/self/ns/pid) $POD_UID" >>"$RUN_FOLDER/reports"
[ "$1" != no-handler ] || exec sleep 86400
sleep 86400 &
wait

#!/bin/bash
# Usage: init.sh STATE BUSYBOX NAME ADDRESS SERVICE_RANGE
# Process 1 of the node's namespaces. Every process, mount and network device in them ends with it.
set -euo pipefail
state=$1 busybox=$2 name=$3 address=$4 service_range=$5

# Until /proc is mounted again it still shows the pid of this process on the host.
read -r host_pid _ </proc/self/stat
mount -t proc proc /proc
"$busybox" hostname "$name"

# One address is the node, the pods' gateway and their DNS server. No route leads anywhere else.
"$busybox" ip link set lo up
"$busybox" ip link add cni0 type bridge
# Without a fixed MAC address the bridge takes that of a pod, which changes as pods come and go.
"$busybox" ip link set cni0 address 02:00:0a:f4:00:01 up
"$busybox" ip address add "$address/24" dev cni0
"$busybox" ip route add "$service_range" dev cni0
echo 1 >/proc/sys/net/ipv4/ip_forward
[ ! -d /proc/sys/net/bridge ] || echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

mount -t tmpfs tmpfs /run
mkdir -p "$state"/{lib/containerd,log,sysctl}
mount --bind "$state/lib" /var/lib
mount --bind "$state/log" /var/log
# Containers need an overlay file system, which cannot be stacked on another.
[ "$(stat -f -c %T /var/lib)" != overlayfs ] || mount -t tmpfs tmpfs /var/lib/containerd

# /etc/resolv.conf is often a link into /run, which is empty now.
resolv_conf=$(readlink -m /etc/resolv.conf)
[[ $resolv_conf != /run/* ]] || install -D /dev/null "$resolv_conf"
echo "nameserver $address" >"$state/resolv.conf"
[ ! -e "$resolv_conf" ] || mount --bind "$state/resolv.conf" "$resolv_conf"

# Mounted afresh, each hierarchy is rooted at the node's cgroup, so kubelet cannot touch the host's.
umount --lazy /sys
mount -t sysfs sysfs /sys
grep -q '^/sys/fs/cgroup ' "$state/hierarchies" || mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r mount_point type options; do
  mkdir -p "$mount_point"
  mount -t "$type" -o "$options" "$type" "$mount_point"
  # Programs look for cpu,cpuacct under each of its names.
  if [[ $mount_point == *,* ]]; then
    for controller in ${options//,/ }; do ln -s "$mount_point" "/sys/fs/cgroup/$controller"; done
  fi
done <"$state/hierarchies"

# kubelet requires these values, but the settings are machine-wide and must not change.
# So each is covered with a plain file that holds the required value.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  key=${setting%=*}
  echo "${setting#*=}" >"$state/sysctl/${key##*/}"
  mount --bind "$state/sysctl/${key##*/}" "/proc/sys/$key"
done
mount --make-rshared /

echo "$host_pid" >"$state/init.pid"
# While it waits, bash reaps the container shims that it inherits.
while :; do sleep 3600 & wait $! || true; done

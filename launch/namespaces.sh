#!/usr/bin/env bash
# Runs an MPI program across several "hosts" on this machine, to try what a cluster will do. Each host is a
# network namespace with its own name and its own /dev/shm, so ranks on different hosts share nothing but TCP.
#
#   sudo launch/namespaces.sh HOSTS PROCESSES_PER_HOST PROGRAM [ARGUMENTS...]
set -euo pipefail

# on_host HOST COMMAND...
on_host() {
  ip netns exec "$1" unshare --uts --ipc --mount \
    sh -c 'hostname "$1" && shift && mount -t tmpfs shm /dev/shm && exec "$@"' on_host "$@"
}

# Open MPI calls this script back in place of ssh, with a host and a shell command.
if [[ ${1:-} == --as-ssh ]]; then
  on_host "$2" sh -c "${*:3}"
  exit
fi

(($# >= 3)) || { sed -n '2,5s/^# \?//p' "$0" >&2 && exit 2; }
hosts=$1 processes_per_host=$2
shift 2
self=$(realpath "$0")
prefix=fv$$
subnet=10.77.0 # seen only inside the namespaces

clean_up() {
  for name in $(ip netns list | grep -o "^$prefix-[a-z0-9]*"); do
    ip netns delete "$name"
    rm -rf "/etc/netns/$name"
  done
}
trap clean_up EXIT

ip netns add "$prefix-switch"
ip -n "$prefix-switch" link add hub up type bridge
names="127.0.0.1 localhost" slots=()
for ((i = 1; i <= hosts; i++)); do
  ip netns add "$prefix-host$i"
  ip -n "$prefix-switch" link add "port$i" up master hub type veth peer name eth0 netns "$prefix-host$i"
  ip -n "$prefix-host$i" address add "$subnet.$i/24" dev eth0
  ip -n "$prefix-host$i" link set eth0 up
  ip -n "$prefix-host$i" link set lo up
  names+=$'\n'"$subnet.$i $prefix-host$i"
  slots+=("$prefix-host$i:$processes_per_host")
done
for ((i = 1; i <= hosts; i++)); do
  mkdir -p "/etc/netns/$prefix-host$i"
  echo "$names" >"/etc/netns/$prefix-host$i/hosts"
done

# Open MPI 4 has windows over TCP only through pt2pt, which Open MPI 5 no longer has or needs.
windows=(--mca osc ^ucx)
[[ $(mpirun --version) != *") 4."* ]] || windows=(--mca osc pt2pt)

on_host "$prefix-host1" mpirun --allow-run-as-root --bind-to none \
  --host "$(IFS=, && echo "${slots[*]}")" -n $((hosts * processes_per_host)) \
  --mca plm_rsh_agent "$self --as-ssh" --mca plm_rsh_no_tree_spawn 1 --mca mpi_yield_when_idle 1 \
  --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include "$subnet.0/24" "${windows[@]}" "$@"

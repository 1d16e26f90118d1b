#!/usr/bin/env bash
# Runs a command as the first process of a private machine: its own PIDs, mounts, host name and cgroups.
# cluster.sh starts it inside the node's network namespace.
#
# usage: isolate.sh COMMAND...
set -euo pipefail

hierarchies() { grep -v '^0::' /proc/self/cgroup; }

mount_cgroups() {
  local controllers options
  mount -t tmpfs cgroup /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    if [[ $controllers == name=* ]]; then options=none,$controllers; else options=$controllers; fi
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done < <(hierarchies)
}

# The node's cgroups lie below the caller's own, so the caller's limits hold for pods too.
enter_child_cgroups() {
  local controllers path cgroup setting
  while IFS=: read -r _ controllers path; do
    cgroup=/sys/fs/cgroup/${controllers#name=}${path%/}/${FLUXVERIFY_NODE##*/}
    mkdir "$cgroup"
    echo "$cgroup" >>"$FLUXVERIFY_NODE/cgroups"
    if [[ $controllers == cpuset ]]; then
      for setting in cpuset.cpus cpuset.mems; do cat "$cgroup/../$setting" >"$cgroup/$setting"; done
    fi
    echo $$ >"$cgroup/cgroup.procs"
  done <<<"$(hierarchies)"
}

# shadow FILE hides a file of the host behind a private one, which holds standard input.
shadow() {
  local copy=/run/shadow${1//\//.}
  cat >"$copy"
  mount --bind "$copy" "$1"
}

shield_host() {
  local folder resolver setting
  # The name lookup of an image pull fails at once, instead of timing out.
  resolver=$(readlink -f /etc/resolv.conf)
  mount -t tmpfs run /run
  if [[ -e $resolver ]]; then shadow "$resolver" <<<'nameserver 127.0.0.1'; fi
  for folder in /var/lib/kubelet /var/lib/cni /var/log; do
    mkdir -p "$folder" "$FLUXVERIFY_NODE$folder"
    mount --bind "$FLUXVERIFY_NODE$folder" "$folder"
  done
  mount --make-rshared /
  # The kubelet rewrites these machine-wide settings when it starts.
  for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    if [[ -e $setting ]]; then shadow "$setting" <<<"$(<"$setting")"; fi
  done
}

if (($$ != 1)); then
  echo $$ >"$FLUXVERIFY_NODE/pid"
  mount_cgroups # `ip netns exec` has mounted a fresh /sys, without them
  enter_child_cgroups
  exec unshare --pid --mount --uts --cgroup --fork --kill-child --mount-proc "$0" "$@"
fi

hostname node-1
umount --recursive /sys/fs/cgroup
mount_cgroups
shield_host
exec "$@"

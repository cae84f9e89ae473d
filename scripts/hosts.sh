#!/usr/bin/env bash
# Emulated hosts, for scripts/cluster:
#   hosts.sh N RATE PROGRAM [ARGUMENT...]    runs one MPI rank on each of N hosts
#   hosts.sh --check                         exits with 2, and says why, if that cannot be done here
#
# Each host is a network namespace, joined to one switch by a link that is shaped in both directions.
# They all lie inside private user, network, mount and process namespaces, which need no root and
# have no route out. The kernel removes every one of them, with their processes and temporary
# files, when their first process ends, and that process ends with this one.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
self=$(readlink -f "$0")
SUBNET=10.0.0
# Temporary files go in a file system of their own. Mounted here, it hides none of the user's files.
SCRATCH=/proc/fs
PRIVATE=(unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc)

# The bucket holds a few milliseconds of a fast link, and the queue all that a rank has in flight.
shape() { echo "qdisc add dev $1 root tbf rate $2 burst 128kb limit 64mb"; }

# on_host NUMBER COMMAND...
on_host() { nsenter --net="$SCRATCH/net$1" --uts="$SCRATCH/uts$1" "${@:2}"; }

add_switch() {
    mount -t tmpfs none $SCRATCH
    ip link set lo up
    ip link add name switch mtu 9000 up type bridge
    ip address add $SUBNET.254/24 dev switch
}

# add_host NUMBER RATE
add_host() {
    touch "$SCRATCH/net$1" "$SCRATCH/uts$1"
    unshare --net="$SCRATCH/net$1" --uts="$SCRATCH/uts$1" hostname "host$1"
    ip link add name "port$1" mtu 9000 master switch up type veth \
        peer name eth0 mtu 9000 netns "$SCRATCH/net$1"
    on_host "$1" ip address add "$SUBNET.$1/24" dev eth0
    printf 'link set %s up\n' eth0 lo | on_host "$1" ip -batch -
    shape "port$1" "$2" | tc -batch -
    shape eth0 "$2" | on_host "$1" tc -batch -
}

run_ranks() {
    local count=$1 rate=$2 number hosts=
    shift 2
    trap 'exit 143' TERM # a namespace's first process gets only the signals that it handles
    add_switch
    for number in $(seq "$count"); do
        add_host "$number" "$rate"
        hosts+=,$SUBNET.$number
    done
    # mpirun splits its agent at spaces and colons, which the checkout's path may have.
    cp "$self" $SCRATCH/agent
    # The hosts share one machine, so each must be kept from taking the others' memory for its own:
    # only TCP carries messages, and hwloc maps nothing.
    TMPDIR=$SCRATCH exec mpirun.openmpi --allow-run-as-root --quiet --stdin none --bind-to none \
        -n "$count" --host "${hosts#,}" --mca plm_rsh_agent "bash $SCRATCH/agent --agent" \
        --mca plm_rsh_no_tree_spawn 1 --mca routed direct --mca rtc ^hwloc --mca pml ob1 \
        --mca btl self,tcp --mca btl_tcp_if_include $SUBNET.0/24 \
        --mca oob_tcp_if_include $SUBNET.0/24 --mca mpi_yield_when_idle 0 "$@"
}

# mpirun is asked to stop only once, from here. A second request would make it kill the ranks before
# they have saved their cells.
supervise() {
    setsid setpriv --pdeathsig KILL "${PRIVATE[@]}" bash "$self" --inside "$@" &
    local child=$! signal stopped_by=
    for signal in INT TERM HUP; do
        # shellcheck disable=SC2064 # $signal is meant as it is now
        trap "trap '' INT TERM HUP; stopped_by=$signal; pkill -TERM -P $child || kill -KILL $child" $signal
    done
    while kill -0 $child 2>/dev/null; do # a signal ends the wait early
        wait $child || true
    done
    if [ -n "$stopped_by" ]; then # ending by the signal tells a calling shell to stop too
        trap - "$stopped_by"
        kill -s "$stopped_by" $$
    fi
    wait $child
}

case $1 in
--check)
    why=$("${PRIVATE[@]}" bash "$self" --try 2>&1) && exit
    echo "Emulated hosts need user and network namespaces with shaped links, which this system" \
        "does not allow ($why). On a real cluster, run skewjoin-bench-mpi with mpirun." >&2
    exit 2
    ;;
--try)
    add_switch
    add_host 1 1gbit
    ;;
--agent) # what mpirun runs in place of ssh: an address, and then a command for a shell
    on_host "${2##*.}" sh -c "${*:3}"
    ;;
--inside) run_ranks "${@:2}" ;;
*) supervise "$@" ;;
esac

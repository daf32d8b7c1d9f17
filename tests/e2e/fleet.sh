# shellcheck shell=bash
# A fleet in network namespaces with no route out. The case and a real nats-server share one, where the server is
# 10.77.0.1:4222. Each node has another, joined to that by a veth pair, and a store and settings of its own.
#
# The nodes are a, b and c, or $NODES. $LEASE is the time of a lease, and $SERVER_OPTIONS replace the server's -js.

FLEET=$T/fleet
SERVER_URL=nats://10.77.0.1:4222

# in_fleet FUNCTION: runs it there, as the user, with the server up and no supervisor yet.
in_fleet() {
	needs ip
	needs nsenter
	needs_server usr/sbin/nats-server
	unshare -Urn ip link add one type veth peer name other || skip 'unshare cannot make a veth pair here'
	local status=0
	# The user keeps the namespace's capabilities, to enter the nodes' networks; `on` drops them.
	FLEET_CASE=$1 NODES=${NODES:-a b c} LEASE=${LEASE:-8s} SERVER_OPTIONS=${SERVER_OPTIONS--js} \
		unshare -cn --keep-caps bash "$E2E/case.sh" "$CASE_FILE" enter_fleet again || status=$?
	((status == 0)) || exit "$status"
}

enter_fleet() {
	local node number=0
	mkdir -p "$FLEET"
	trap leave_fleet EXIT
	ip -batch - <<-END
		link set lo up
		address add 10.77.0.1/32 dev lo
	END
	for node in $NODES; do
		add_node "$node" $((++number))
	done
	start_server
	"$FLEET_CASE"
}

has_own_network() { [[ $(readlink "/proc/$1/ns/net") != "$(readlink /proc/self/ns/net)" ]]; }

add_node() {
	local holder
	mkdir -p "$(node_home "$1")"
	unshare -n sleep infinity &
	holder=$!
	echo "$holder" >"$FLEET/$1.holder"
	eventually has_own_network "$holder"
	ip -batch - <<-END
		link add to-$1 type veth peer name uplink netns $holder
		address add 10.77.$2.1/24 dev to-$1
		link set to-$1 up
	END
	nsenter -t "$holder" -n ip -batch - <<-END
		link set lo up
		address add 10.77.$2.2/24 dev uplink
		link set uplink up
		route add 10.77.0.1/32 via 10.77.$2.1
	END
	node_setting "$1" '[fleet]' "url = $SERVER_URL" "name = $1" "lease = $LEASE"
}

leave_fleet() {
	local status=$? node
	cd /
	for node in $NODES; do
		if [[ -e $FLEET/$node.holder && $(node_processes "$node") ]]; then
			mend_link "$node"
			on "$node" ephrun shutdown >/dev/null 2>>"$T/shutdown.log" || true
		fi
		((status == 0)) || sed "s/^/$node: /" "$(node_home "$node")/supervisor.log" >&2 2>/dev/null || true
	done
	for node in $NODES; do
		[[ ! -e $FLEET/$node.holder ]] || (eventually not has_supervisor "$node") || true
	done
	finish
}

# Nodes

node_home() { echo "$FLEET/$1"; }
# node_setting NODE LINE...: adds to its settings, which at first end in [fleet].
node_setting() { printf '%s\n' "${@:2}" >>"$(node_home "$1")/ephrun.conf"; }

# on NODE COMMAND...: a program, or a function such as `inside` or `fails`, whose `ephrun` is then the node's.
on() {
	local -x EPHRUN_HOME=$FLEET/$1
	local ON_NODE=$1
	shift
	if declare -F "$1" >/dev/null; then "$@"; else in_network_of "$ON_NODE" "$@"; fi
}

ephrun() {
	if [[ ${ON_NODE-} ]]; then in_network_of "$ON_NODE" ephrun "$@"; else command ephrun "$@"; fi
}

# All that it starts, in sessions too, inherits a mark: the limit on resident memory, which the kernel does not enforce.
in_network_of() {
	local holder
	holder=$(<"$FLEET/$1.holder")
	nsenter -t "$holder" -n setpriv --inh-caps=-all --ambient-caps=-all prlimit --rss="$holder" "${@:2}"
}

# join NODE...: starts their supervisors, and waits until each sees all the others.
join() {
	local node
	for node; do
		on "$node" ephrun node ls >/dev/null 2>&1
	done
	for node; do
		eventually sees_all "$node" "$@"
	done
}

sees_all() {
	local listed node
	listed=$(on "$1" ephrun node ls --json)
	for node; do
		[[ $listed =~ \"name\":\ ?\"$node\",\ ?\"state\":\ ?\"(ready|draining) ]] || return 1
	done
}

# node_field NODE OTHER FILTER: that part of what NODE lists of OTHER.
node_field() { on "$1" query ".nodes[] | select(.name == \"$2\") | $3" node ls; }
# sees NODE OTHER STATE: ready, draining or stale.
sees() { [[ $(node_field "$1" "$2" .state) == "$3" ]]; }

# node_processes NODE [PROGRAM]: their ids.
node_processes() {
	local process name
	while IFS=/ read -r _ _ process _; do
		{ read -r name <"/proc/$process/comm"; } 2>/dev/null || continue
		[[ $name != "${2:-$name}" ]] || echo "$process"
	done < <(grep -lsE "^Max resident set +[0-9]+ +$(<"$FLEET/$1.holder") " /proc/[0-9]*/limits || true)
}

node_runs() { [[ $(node_processes "$1" "$2") ]]; }
has_supervisor() { node_runs "$1" ephrund; }

# kill_node NODE: as a power cut would, with its sessions. The next `on NODE ephrun` starts it again.
kill_node() { eventually kill_rest "$1"; }
kill_rest() {
	local processes
	mapfile -t processes < <(node_processes "$1")
	((${#processes[@]} > 0)) || return 0
	# Stopped first, so that none has time to tell of another's end.
	kill -STOP "${processes[@]}" 2>/dev/null || true
	kill -KILL "${processes[@]}" 2>/dev/null || true
	return 1
}

# Packets just vanish, and neither side is told.
cut_link() { ip link set "to-$1" down; }
mend_link() { ip link set "to-$1" up; }

# The server

start_server() {
	: >"$FLEET/server.log"
	local options=$SERVER_OPTIONS
	[[ $options != *-js* ]] || options+=" -sd $FLEET/jetstream"
	# shellcheck disable=SC2086 # the options are words
	"$SERVERS/usr/sbin/nats-server" -a 10.77.0.1 -p 4222 $options 2>>"$FLEET/server.log" &
	echo $! >"$FLEET/server.pid"
	eventually grep -q 'Server is ready' "$FLEET/server.log"
}

# With no time to tidy up.
stop_server() {
	local pid
	pid=$(<"$FLEET/server.pid")
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null || eventually is_gone "$pid"
}

restart_server() { stop_server && start_server; }

# shellcheck shell=bash
# What every case may use. $T is the case's own directory, and the case starts in a git project, $HOME/project.

die() {
	local depth=1
	while [[ ${BASH_SOURCE[depth]} == */lib.sh ]]; do depth=$((depth + 1)); done
	echo "${BASH_SOURCE[depth]##*/}:${BASH_LINENO[depth - 1]}: $*" | tee "$T/failed" >&2
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

needs() { command -v "$1" >/dev/null || skip "$1 is not installed"; }
is_sanitized() { grep -q __asan_init "$(command -v ephrund)"; }
needs_plain_build() { ! is_sanitized || skip 'this build is sanitized'; }
# needs_server PATH: the program is then at $SERVERS/PATH, be it one that was unpacked for the tests or the system's.
needs_server() {
	[[ ${SERVERS-} && -x $SERVERS/$1 ]] || export SERVERS=
	[[ -x $SERVERS/$1 ]] || skip "there is no ${1##*/}; './quickstart test' unpacks one"
}
# needs_node MAJOR: Node of that version or a later one.
needs_node() {
	needs node
	[[ $(node --version) =~ ^v([0-9]+) ]] && ((BASH_REMATCH[1] >= $1)) && return
	skip "it needs Node $1, and $(command -v node) is $(node --version); install one from nodejs.org in /usr/local"
}

# needs_npm PACKAGE...: Node, and these of tests/package.json, which are in $NODE_MODULES.
needs_npm() {
	local package
	needs node
	for package; do
		[[ -d ${NODE_MODULES:-/nonexistent}/$package ]] || skip "$package is not installed; './quickstart test' installs it"
	done
}

# Checks

# is WANTED GOT
is() { [[ $1 == "$2" ]] || die "wanted '$1', got '$2'"; }

# prints WANTED CMD...: it succeeds and prints that, with a space for each line break.
prints() {
	local wanted=$1 got
	shift
	got=$("$@") || die "exit status $?: $*"
	is "$wanted" "${got//$'\n'/ }"
}

# contains TEXT PART...: in any letter case.
contains() {
	local text=$1 part
	shift
	for part; do
		[[ ${text,,} == *"${part,,}"* ]] || die "wanted '$part' in '$text'"
	done
}

# exits STATUS CMD...
exits() {
	local wanted=$1 got=0
	shift
	"$@" || got=$?
	[[ $got == "$wanted" ]] || die "exit status $got, wanted $wanted: $*"
}

# complains STATUS PART CMD...: it exits so, names PART on stderr, and leaves stdout empty.
complains() {
	local wanted=$1 part=$2 got=0
	shift 2
	"$@" >"$T/stdout" 2>"$T/stderr.log" || got=$?
	[[ $got == "$wanted" ]] || die "exit status $got, wanted $wanted: $*: $(cat "$T/stderr.log")"
	contains "$(cat "$T/stderr.log")" "$part"
	is '' "$(cat "$T/stdout")"
}

# fails STATUS CODE COMMAND ARG...: ephrun COMMAND --json ARG... exits so and names CODE. `answer` reads the rest.
fails() {
	local wanted="$1 $2" command=$3 got=0
	shift 3
	# shellcheck disable=SC2086 # a command may be two words
	ephrun $command --json "$@" >"$T/answer" || got=$?
	[[ "$got $(answer .error.code)" == "$wanted" ]] || die "wanted $wanted, got status $got: $(cat "$T/answer")"
}

refused() { fails 3 "$@"; }
answer() { jq -r "$1" "$T/answer"; }

# eventually CMD...: it comes true. The limit is there only to end a case that has failed.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE_SECONDS:-30}))
	until "$@"; do
		((SECONDS < deadline)) || die "never true: $*"
		sleep 0.05
	done
}

# Sessions

# inside SESSION SCRIPT, and at_head SCRIPT, which runs in a throwaway session.
inside() { ephrun run -s "$1" -- sh -ec "$2"; }
at_head() { ephrun run --rm -- sh -ec "$1"; }
# published SCRIPT: its changes become head.
published() { ephrun run --publish -- sh -ec "$1"; }
# detached SESSION SCRIPT: prints the command's id.
detached() { ephrun run -s "$1" --detach -- sh -ec "$2"; }

# query FILTER ARG...: that part of what ephrun ARG... answers.
query() { ephrun "${@:2}" --json | jq -r "$1"; }
# changes [SESSION]: as "modified a,added b".
changes() { query '[.changes[] | select(.type != "directory") | .kind + " " + .path] | join(",")' status "$@"; }
sessions() { query '[.sessions[].name] | sort | join(" ")' ls "$@"; }
supervisor_pid() { query .supervisor.pid doctor; }
# Their process ids. A gateway is nobody's child, and is known by its log.
gateways() { { find /proc/[0-9]*/fd/7 -lname "$EPHRUN_HOME/*/blocked" 2>/dev/null || true; } | cut -d / -f 3; }
has_gateways() { [[ $(gateways | wc -l) == "$1" ]]; }
has_logged() { [[ $(ephrun logs "$1") == *"$2"* ]]; }
# runs SESSION PROGRAM: the session has such a process.
runs() { [[ $(query '.processes[].command_line' ps "$1" | cut -d ' ' -f 1) == *"$2"* ]]; }
not() { ! "$@"; }
is_gone() { [[ ! -e /proc/$1 ]]; }
state_kib() { du -sk "$EPHRUN_HOME" 2>/dev/null | cut -f 1 || true; }
state_is_below() { (($(state_kib) < $1)); }

# peak_is_below MIB: the most memory that the supervisor has held. A sanitizer keeps much of what is freed.
peak_is_below() {
	local most=$1 peak
	peak=$(awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$(supervisor_pid)/status")
	if is_sanitized; then most=$((2 * most + 500)); fi
	((peak < most)) || die "the supervisor has held $peak MiB"
}

kill_supervisor() {
	local pid
	pid=$(supervisor_pid)
	kill -KILL "$pid"
	eventually is_gone "$pid"
}

# settings LINE...: the user's settings file.
settings() {
	mkdir -p "$EPHRUN_HOME"
	printf '%s\n' "$@" >"$EPHRUN_HOME/ephrun.conf"
}

# Projects

commit() { git add -A && git commit -qm "${1:-change}"; }

# new_project DIRECTORY [GIT_INIT_OPTION...]: makes it and goes there.
new_project() {
	mkdir -p "$1/src"
	cd "$1"
	git init -q "${@:2}"
	seq 100 >numbers.txt
	echo one >src/one.txt
	echo two >src/two.txt
	printf '%s\n' .env build/ node_modules/ >.gitignore
	commit start
}

# A digest of the names, kinds, modes, link targets and contents under a directory, with or without git's own files.
fingerprint() { digest_tree "${1:-.}" -name .git -prune -o; }
fingerprint_with_git() { digest_tree "${1:-.}"; }
digest_tree() {
	(cd "$1" && find . "${@:2}" -printf '%p %y %m %l\n' -type f -exec sha256sum {} + | LC_ALL=C sort | sha256sum)
}

# Waits until a new file would be newer than FILE: the kernel's clock for files moves in ticks.
outlast() { eventually is_past "$1"; }
is_past() { touch "$T/now" && [[ $T/now -nt $1 ]]; }

# in_namespace SCRIPT FUNCTION: runs SCRIPT as the root of new user and mount namespaces, then FUNCTION there as the user.
in_namespace() {
	unshare -Urm true || skip 'unshare cannot make a user namespace here'
	local status=0
	unshare -Urm sh -ec "$1"'; cd "$PWD"; exec "$@"' sh \
		unshare --map-user="$(id -u)" --map-group="$(id -g)" bash "$E2E/case.sh" "$CASE_FILE" "$2" again || status=$?
	((status == 0)) || exit "$status"
}

# offline CMD...: as the same user, in a network namespace that has only loopback.
offline() {
	needs ip
	unshare -Urn true || skip 'unshare cannot make a network namespace here'
	unshare -Urn sh -ec 'ip link set lo up; exec "$@"' sh unshare --map-user="$(id -u)" --map-group="$(id -g)" "$@"
}

# go_offline FUNCTION: goes on with that, where the supervisor too will have no route out.
go_offline() { offline bash "$E2E/case.sh" "$CASE_FILE" "$1" again; }

# Tools

on_terminal() { python3 "$E2E/terminal.py" "$@"; }
rpc() { python3 "$E2E/rpc.py" "$@"; }
# request ID METHOD [PARAMS]: one line for rpc.
request() { printf '{"jsonrpc":"2.0","id":%s,"method":"%s","params":%s}\n' "$1" "$2" "${3:-"{}"}"; }

# shellcheck shell=bash
# What the cases on missions share. Their agent `sh` takes its prompt as a shell script.

# with_agent [LINE...]: the user's settings, with that agent.
with_agent() { settings '[agent sh]' 'command = sh -ec' "$@"; }
# mission SCRIPT [OPTION...]: starts one, and prints its id.
mission() { ephrun mission start --json --agent sh "${@:2}" -- "$1" | jq -r .mission.id; }
# of ID FILTER: that part of the mission.
of() { query ".mission | $2" mission show "$1"; }
has_status() { [[ $(of "$1" .status) == "$2" ]]; }
# ends ID 'STATUS REASON'
ends() {
	ephrun mission wait --json --timeout 100s "$1" >"$T/answer" || true
	[[ $(answer '.mission | "\(.status) \(.reason)"') == "$2" ]] || die "wanted $2, got $(cat "$T/answer")"
}
# events ID FILTER: that part of each event, on one line.
events() { query ".events[] | $2" mission logs "$1" | paste -sd ' '; }
has_said() { [[ $(events "$1" 'select(.role == "assistant") | .text') == *"$2"* ]]; }

# For a script: waits until `release ID`.
export HOLD='echo holding; until test -e /tmp/released; do sleep 0.02; done'
holds() { eventually has_said "$1" holding; }
release() { inside "$(of "$1" .session)" 'touch /tmp/released'; }

# small_image NAME [PROGRAM...]: imports one with a few of the host's programs, and the file /opt/old.
small_image() {
	local programs=(/bin/{sh,cat,chmod,ln,mkdir,mkfifo,rm} "${@:2}")
	mkdir -p "$T/tree/opt"
	echo old >"$T/tree/opt/old"
	# shellcheck disable=SC2046 # one word for each library
	cp -L --parents -t "$T/tree" "${programs[@]}" $(ldd "${programs[@]}" | grep -o '/lib[^ ]*' | sort -u)
	ephrun image import "$T/tree" "$1"
}

# shellcheck shell=bash
# For cases that look into the store, or change it behind the supervisor's back.

# Where this checkout's sandbox is stored.
stored_sandbox() {
	echo "$EPHRUN_HOME/sandboxes/$(query ".sandboxes[] | select(.checkout == \"$PWD\") | .id" sandbox ls)"
}
# holder_of FILE: the directory of the session that has written it.
holder_of() {
	local paths=("$EPHRUN_HOME"/sandboxes/*/sessions/*/upper/"$1")
	echo "${paths[0]%/upper/*}"
}
records() { sqlite3 "$EPHRUN_HOME"/sandboxes/*/records.db "$1"; }
is_sound() { prints '0 0' query '.store | (.damage, .kept) | length' doctor --store; }
# Names, contents and times.
stored_state() { (cd "$1" && find . -name work -prune -o -printf '%p %s %T@\n' -type f -exec sha256sum {} + | sort); }

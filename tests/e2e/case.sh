#!/usr/bin/env bash
# case.sh FILE FUNCTION [again]: runs one case, as tests/run does. With "again", the project is there already.
set -eEu -o pipefail
shopt -s inherit_errexit
E2E=$(dirname "$0")
CASE_FILE=$1
# shellcheck source=tests/e2e/lib.sh
. "$E2E/lib.sh"
# Only a supervisor with that part names its file. Asking it would start it before the case is ready.
needs_part() { grep -qF "$2" "$(command -v ephrund)" || skip "this build has no $1"; }
case $(basename "$CASE_FILE" .cases) in
controllers | directories | forges | library | mission_agents | missions | models | projects | secrets)
	needs_part missions projects.db
	;;
mirror | nodes | place | remote) needs_part fleet boxes.db ;;
esac
# shellcheck source=/dev/null
. "$CASE_FILE"

finish() {
	local job
	for job in $(jobs -p); do
		kill "$job" 2>/dev/null || true
	done
	cd /
	ephrun shutdown >/dev/null 2>>"$T/shutdown.log" || true
}

trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
trap finish EXIT
if (($# == 2)); then
	git config --global user.name Tester
	git config --global user.email tester@example.test
	git config --global init.defaultBranch main
	git config --global gc.auto 0
	git config --global maintenance.auto false
	new_project "$HOME/project"
fi
"$2"
# A check that fails within $(...) or a pipeline does not stop the case by itself.
[[ ! -e $T/failed ]]

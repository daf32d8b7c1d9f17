# shellcheck shell=bash
# For cases that use the HTTP server. It is at $URL, and $TOKEN goes with each call unless it is empty.

# Only a supervisor with HTTP names that file.
# Asking would start a supervisor, before the case has written its settings or left the network.
grep -qF tokens.json "$(command -v ephrund)" || skip 'this build has no HTTP server'

# serve [OPTION...]: starts or changes it, on a free port, and makes a token that can do everything.
serve() {
	needs curl
	URL=$(query .url serve --port 0 "$@")
	TOKEN=${TOKEN:-$(new_token tests --group admin)}
}

# new_token NAME [OPTION...]
new_token() { query .token token create "$@"; }
server_pid() { query .pid serve --status; }
sandbox_id() { ephrun sync >/dev/null && query "first(.sandboxes[] | select(.checkout == \"$PWD\")).id" sandbox ls; }

# fetch PATH [CURL_OPTION...]: prints the status, or 000. `answer` then reads the body, and `header` the head.
fetch() {
	: >"$T/answer"
	curl -q -s --noproxy '*' -o "$T/answer" -D "$T/head" -w '%{http_code}' ${TOKEN:+-H "Authorization: Bearer $TOKEN"} \
		"${@:2}" "$URL$1" || true
}
# header NAME
header() { tr -d '\r' <"$T/head" | sed -n "s/^$1: //Ip"; }

# gets STATUS PATH [CURL_OPTION...]
gets() {
	local got
	got=$(fetch "${@:2}")
	[[ $got == "$1" ]] || die "wanted $1 of $2, got $got: $(head -c 2000 "$T/answer")"
}
# posts STATUS OPERATION [JSON [CURL_OPTION...]]
posts() { gets "$1" "/api/v1/$2" -H 'Content-Type: application/json' --data-binary "${3:-"{}"}" "${@:4}"; }
# api OPERATION [JSON]: it succeeds; prints the result.
api() { posts 200 "$@" && cat "$T/answer"; }

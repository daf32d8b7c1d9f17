# shellcheck shell=bash
# What the cases with real agents and the scripted provider of agents/provider.mjs share.

KEY=sk-made-up-for-this-test
PORT=4141
# shellcheck disable=SC2034 # the cases use it
URL=http://127.0.0.1:$PORT

serve_provider() {
	node "$E2E/../agents/provider.mjs" "$PORT" "$KEY" >"$T/requests" 2>"$T/provider" &
	eventually grep -qs listening "$T/provider"
}

# install_as NAME PROGRAM. The packages' install scripts only link the platform's program into place.
install_as() {
	mkdir -p "$T/bin"
	ln -s "$2" "$T/bin/$1"
	export PATH=$T/bin:$PATH
}

# was_asked TEXT: a model got that, unchanged.
was_asked() { jq -se --arg text "$1" 'any(.. | strings; contains($text))' "$T/requests" >/dev/null; }

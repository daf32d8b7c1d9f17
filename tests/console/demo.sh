# shellcheck shell=bash
# Makes up a day's work on two small projects in $HOME, with every state that the console can show.

# The first word of its prompt chooses the part that it plays.
demo_agent() {
	cat >agent.sh <<-'END'
		say() { printf '{"type":"message","text":"%s"}\n' "$1"; }
		tool() {
			printf '{"type":"tool_call","tool":"Bash","call_id":"1","text":"{\\"command\\":\\"%s\\"}"}\n' "$1"
			printf '{"type":"tool_result","call_id":"1","text":"%s","failed":%s}\n' "$2" "${3:-false}"
		}
		printf '%s\n' '{"type":"thinking","text":"First I should see how the code is laid out."}'
		case $1 in
		Add*)
			say 'I will start with the cart and its tests.'
			tool 'grep -rn total src' 'src/cart.js:4:export function total(items) {'
			tool 'npm test' '1 failing: a coupon cannot make the total negative' true
			say 'One test fails, since a coupon can be worth more than the cart. The tests do not say what should happen.'
			echo '{"type":"question","text":"A coupon can be worth more than the cart. Should the rest be kept as credit, or be lost?"}' ;;
		Move*)
			say 'Moving the routes one at a time.'
			sleep 3600 ;;
		*)
			echo "export const PAGE_SIZE = 25;" >src/orders.js
			say 'The list of orders now has pages of 25, and the tests pass.' ;;
		esac
		echo '{"type":"result"}'
	END
	printf '%s\n' '[agent helper]' 'command = sh agent.sh' 'stream = events' >"$EPHRUN_HOME/ephrun.conf"
}

demo_sources() {
	mkdir -p src test
	echo '# Storefront' >README.md
	echo '{ "name": "storefront", "type": "module" }' >package.json
	echo 'node_modules/' >.gitignore
	cat >src/auth.js <<-'END'
		import { findUser, verifyPassword } from "./users.js";
		import { sign } from "./tokens.js";

		const SESSION_MINUTES = 30;

		export async function login(email, password) {
		  const user = await findUser(email);
		  if (!user || !verifyPassword(user, password)) {
		    throw new Error("wrong email or password");
		  }
		  return sign({ id: user.id }, SESSION_MINUTES);
		}

		export function logout(response) {
		  response.clearCookie("session");
		}
	END
	cat >src/cart.js <<-'END'
		import { priceOf } from "./catalog.js";

		// In cents.
		export function total(items) {
		  return items.reduce((sum, item) => sum + priceOf(item), 0);
		}
	END
}

work() { ephrun run -s "$1" -- sh -ec "$2"; }
start() { ephrun mission start --agent helper --project payments "$@"; }

demo_sessions() {
	work quantities "sed -i 's/priceOf(item), 0/priceOf(item) * item.quantity, 0/' src/cart.js"
	ephrun publish quantities --apply -m 'Count quantities in the total'
	work lockout "sed -i 's/^    throw/    await recordFailure(email);\n&/; s/{ findUser,/{ findUser, recordFailure,/' src/auth.js"
	ephrun publish lockout --apply -m 'Record failed logins'
	work remember-me "sed -i 's/= 30;/= 60 * 24 * 14;/' src/auth.js"
	work short-sessions "sed -i 's/= 30;/= 15;/' src/auth.js"
	ephrun publish short-sessions -m 'End sessions after 15 minutes'
	work fix-login "$(
		cat <<-'END'
			sed -i 's/findUser(email)/findUser(email.trim().toLowerCase())/; s/!verifyPassword(user, password)/!(await verifyPassword(user, password))/' src/auth.js
			mkdir -p test node_modules; touch node_modules/cache
			printf '%s\n' 'import test from "node:test";' 'import { login } from "../src/auth.js";' '' \
				'test("an address matches in any letter case", async () => {' \
				'  await login(" Buyer@Example.com", "correct horse");' '});' >test/auth.test.js
		END
	)"
	ephrun run -s dev-server --allow cdn.example.test --detach -- sh -c "$(
		cat <<-'END'
			getent hosts registry.example.test
			python3 -m http.server 5173 >/dev/null 2>&1 &
			printf 'storefront dev server\nready in 312 ms, on port 5173\n\n'
			for n in $(seq 3600); do
				head -c $((n % 7 * 9))M /dev/zero | sha1sum >/dev/null
				echo "GET /products/$((n * 37 % 500)) 200 $((n * 13 % 40 + 3)) ms"
				sleep 1
			done
		END
	)"
	ephrun port dev-server 5173
}

demo_projects() {
	ephrun project create payments --objective 'Customers can pay in three steps, and with coupons' \
		--next 'Settle how coupons work' --parallel 3 --budget-usd 40
	ephrun project plan payments cart --title 'Totals with quantities' --accept 'grep -q quantity src/cart.js'
	ephrun project plan payments coupons --title 'Coupons' --accept 'npm test -- coupons' --depends-on cart
	ephrun project plan payments cards --title 'Saved cards' --accept 'npm test -- cards' --depends-on coupons
	ephrun project verify payments cart
	ephrun project decide payments 'Which currency comes first?' --answer 'Euros; the others can wait.'
	ephrun project decide payments 'May guests pay without an account?' \
		--rationale 'More would finish paying, but orders would need a look-up by email.'
	ephrun mission wait "$(start -s order-pages 'Split the list of orders into pages')"
	ephrun mission wait "$(start -s coupons --track coupons 'Add coupons to the cart')" || true
	ephrun project say payments 'Coupons come before saved cards.'
	start -s routes 'Move the payment routes to the new API'
}

demo() {
	mkdir -p "$EPHRUN_HOME" "$HOME"/{storefront,handbook}
	git config --global user.name Tester
	git config --global user.email tester@example.test

	cd "$HOME/handbook" || return
	echo '# Handbook' >index.md
	git init -q && git add -A && git commit -qm start
	work spelling true
	ephrun project create search --objective 'Readers find any page of the handbook in one search'
	ephrun project plan search index --accept true
	ephrun project plan search form --accept 'make test'
	ephrun project verify search index

	cd "$HOME/storefront" || return
	demo_agent
	demo_sources
	git init -q && git add -A && git commit -qm start
	demo_sessions
	demo_projects
}

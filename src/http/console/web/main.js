// Starts the console: signs in, follows the address and the events, and draws.
import { isSignedOut } from "./core/api.js";
import { render } from "./core/dom.js";
import { live, open, redraw, refreshSoon } from "./core/live.js";
import { keepingLogs } from "./core/logs.js";
import { loadSandboxes } from "./core/sandboxes.js";
import { recall, remember, watch } from "./core/stored.js";
import { followEvents } from "./core/stream.js";
import { signIn, takeFragment } from "./core/token.js";
import { listenToKeys } from "./keys.js";
import { signInView } from "./pages/sign_in.js";
import { toast } from "./parts/toasts.js";
import { routeOf } from "./routes.js";
import { applyTheme, focusMain, shellView } from "./shell.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {Route | null} Null while signed out. */
let route = null;
let refused = false;
/** @type {{token: string, stop: AbortController} | null} */
let following = null;

function draw() {
	if (isSignedOut(live.error)) {
		refused = true;
		leave();
		return;
	}
	const focused = document.activeElement;

	document.title = `${route?.page.title ?? "Sign in"} · ephrun`;
	keepingLogs(() => render(app, route ? shellView(route, signOut) : signInView(refused, enter)));
	if (focused && !focused.isConnected) focusMain();
}

/** @param {string | null} token */
function followWith(token) {
	if (token === following?.token) return;
	following?.stop.abort();
	following = token ? { token, stop: new AbortController() } : null;
	live.stream = null;
	if (following)
		followEvents((state) => {
			const changed = state !== live.stream;
			live.stream = state;
			refreshSoon();
			if (changed) redraw();
		}, following.stop.signal);
}

function leave() {
	route = null;
	followWith(null);
	open(null);
}

function signOut() {
	remember("token", null);
	refused = false;
	leave();
}

function show() {
	const token = recall("token");
	if (!token) {
		leave();
		return;
	}
	route = routeOf(location.hash);
	const { page } = route;
	followWith(token);
	open({ ...page, load: () => loadSandboxes().then(page.load) });
}

/** @param {string} text a URL with a token, or a token */
async function enter(text) {
	refused = !(await signIn(text));
	if (refused && route) toast("that address was used before or has expired; you are still signed in", "warn");
	show();
}

async function navigate() {
	const fragment = takeFragment();
	if (fragment) await enter(fragment);
	else show();
}

live.draw = draw;
applyTheme();
listenToKeys();
watch("theme", applyTheme);
watch("token", () => {
	// A new token from another tab must not cost this one what is typed there.
	if (route && recall("token")) followWith(recall("token"));
	else show();
});
document.addEventListener("visibilitychange", refreshSoon);
addEventListener("hashchange", async () => {
	await navigate();
	scrollTo(0, 0);
	focusMain();
});
navigate();

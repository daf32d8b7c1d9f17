// What stands around every page: the navigation, the state of the connection, and a failure to load.
import { detailsOf } from "./core/api.js";
import { h } from "./core/dom.js";
import { sentence } from "./core/format.js";
import { links } from "./core/links.js";
import { live, redraw } from "./core/live.js";
import { chosenSandbox, sandboxName, sandboxes } from "./core/sandboxes.js";
import { recall, remember } from "./core/stored.js";
import { showShortcuts } from "./keys.js";
import { action } from "./parts/actions.js";
import { hint, notice, pageHeader } from "./parts/basics.js";
import { confirmed } from "./parts/dialog.js";
import { icon } from "./parts/icons.js";

const THEMES = ["auto", "light", "dark"];
/** @type {Record<StreamState, [string, Tone]>} */
const STREAM = { live: ["Live", "good"], polling: ["Polling", "plain"], offline: ["Reconnecting", "warn"] };
/** @type {Record<string, string>} */
const LOAD_FAILURES = {
	forbidden: "Your token does not reach this page",
	not_found: "Not found",
	unavailable: "No connection; trying again",
	unsupported: "This build of ephrun lacks this page",
};
const OF_A_SANDBOX = /** @type {const} */ ([
	["Apply", "apply"],
	["History", "history"],
	["Files", "files"],
	["Layers", "layers"],
]);

const theme = () => THEMES.find((name) => name === recall("theme")) ?? "auto";

export function applyTheme() {
	document.documentElement.dataset.theme = theme();
}

function nextTheme() {
	remember("theme", THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length]);
	applyTheme();
	redraw();
}

export const focusMain = () => document.querySelector("main")?.focus({ preventScroll: true });

/** @param {Route} route @param {string} current */
function sandboxPicker(route, current) {
	/** @type {Props["onchange"]} */
	const onchange = ({ target }) => {
		const page = OF_A_SANDBOX.find(([label]) => label === route.section)?.[1];
		remember("sandbox", target.value);
		if (route.sandbox) location.hash = page ? links[page](target.value) : links.sessions;
		redraw();
	};
	return h("label.picker",
		h("span", "Sandbox"),
		h("select", { onchange, "aria-label": "Sandbox" },
			sandboxes.map(({ id }) => h("option", { key: id, value: id, selected: id === current }, sandboxName(id))),
		),
	);
}

/** @param {Route} route */
function navigation(route) {
	const sandbox = route.sandbox ?? chosenSandbox()?.id;
	/** @param {string} label @param {import("./parts/icons.js").IconName} picture @param {string} href */
	const entry = (label, picture, href) =>
		h("a", { href, "aria-current": label === route.section && "page", "data-go": label[0].toLowerCase() },
			icon(picture),
			label,
		);

	return h("nav.sections", { "aria-label": "Pages" },
		h("div.entries",
			entry("Board", "board", links.board),
			entry("Sessions", "sessions", links.sessions),
			entry("Network", "network", links.network),
		),
		sandbox && [
			sandboxes.length > 0 && sandboxPicker(route, sandbox),
			h("div.entries",
				OF_A_SANDBOX.map(([label, page]) => entry(label, page, links[page](sandbox))),
			),
		],
	);
}

/** @param {() => void} signOut */
function tools(signOut) {
	const [state, tone] = live.stream ? STREAM[live.stream] : ["Connecting", "plain"];
	/** @param {string} label @param {import("./parts/icons.js").IconName} picture @param {Props} props */
	const tool = (label, picture, props) =>
		h("button.bare", { type: "button", "aria-label": label, title: label, ...props }, icon(picture));
	const askToSignOut = async () =>
		(await confirmed("Sign out?", "This browser forgets its token, in every tab.", "Sign out")) && signOut();

	return h("div.tools",
		h("p.connection", { role: "status" }, h("span.dot", { class: tone }), h("span", state)),
		tool("Keyboard shortcuts", "keyboard", {
			onclick: showShortcuts,
			"aria-keyshortcuts": "?",
			class: "wide-only",
		}),
		tool(`Theme: ${theme()}`, "theme", { onclick: nextTheme, "aria-keyshortcuts": "t" }),
		tool("Sign out", "leave", { onclick: askToSignOut }),
	);
}

/** @param {unknown} error */
function loadFailure(error) {
	const failure = detailsOf(error);
	return notice(
		failure.code === "unavailable" ? "warn" : "bad",
		LOAD_FAILURES[failure.code] ?? "This page could not be loaded",
		h("p", sentence(failure.message)),
		failure.hint && hint(failure.hint),
		h("div.actions",
			action("Try again", async () => {}),
		),
	);
}

/** @param {Route} route @param {() => void} signOut */
export function shellView(route, signOut) {
	const loaded = live.data !== undefined;
	return [
		h("button.skip", { type: "button", onclick: focusMain }, "Skip to the page"),
		h("header.sidebar", { class: route.sandbox && "in-sandbox" },
			h("a.brand", { href: links.board }, h("img", { src: "console/icon.svg", alt: "" }), h("span", "ephrun")),
			navigation(route),
			tools(signOut),
		),
		h("main", { tabindex: -1, "aria-busy": !loaded && !live.error && "true" },
			!loaded && (live.error ? pageHeader(route.page.title) : h("p.loading", "Loading…")),
			live.error !== null && loadFailure(live.error),
			loaded && route.page.view(live.data),
		),
	];
}

// Finds the page of an address. core/links.js makes them.
import { links } from "./core/links.js";
import { applyPage } from "./pages/apply.js";
import { blamePage } from "./pages/blame.js";
import { boardPage } from "./pages/board.js";
import { filesPage } from "./pages/files.js";
import { historyPage } from "./pages/history.js";
import { layersPage } from "./pages/layers.js";
import { missionPage } from "./pages/mission.js";
import { networkPage } from "./pages/network.js";
import { projectPage } from "./pages/project.js";
import { reviewPage } from "./pages/review.js";
import { revisionPage } from "./pages/revision.js";
import { sessionPage } from "./pages/session.js";
import { sessionsPage } from "./pages/sessions.js";
import { empty, link, pageHeader } from "./parts/basics.js";

/** @type {[RegExp, string, (...parts: string[]) => Page<any>][]} A pattern, its section, and its page. */
const ROUTES = [
	[/^\/?$/, "Board", boardPage],
	[/^\/projects\/([^/]+)$/, "Board", projectPage],
	[/^\/missions\/([^/]+)$/, "Board", missionPage],
	[/^\/sessions$/, "Sessions", sessionsPage],
	[/^\/network$/, "Network", networkPage],
	[/^\/sandboxes\/([^/]+)\/sessions\/([^/]+)$/, "Sessions", sessionPage],
	[/^\/sandboxes\/([^/]+)\/sessions\/([^/]+)\/changes$/, "Sessions", reviewPage],
	[/^\/sandboxes\/([^/]+)\/apply$/, "Apply", applyPage],
	[/^\/sandboxes\/([^/]+)\/history$/, "History", historyPage],
	[/^\/sandboxes\/([^/]+)\/history\/(\d+)$/, "History", revisionPage],
	[/^\/sandboxes\/([^/]+)\/files(?:$|\/)(.*)$/, "Files", filesPage],
	[/^\/sandboxes\/([^/]+)\/blame\/(.+)$/, "Files", blamePage],
	[/^\/sandboxes\/([^/]+)\/layers$/, "Layers", layersPage],
];

/** @type {Page<null>} */
const NOWHERE = {
	title: "No such page",
	load: async () => null,
	view: () => [
		pageHeader("No such page"),
		empty("question", "Nothing is at this address", link(links.board, "Go to the board")),
	],
};

/** @param {string} part */
function decode(part) {
	try {
		return decodeURIComponent(part);
	} catch {
		return part;
	}
}

/** @param {string} hash @returns {Route} */
export function routeOf(hash) {
	for (const [pattern, section, makePage] of ROUTES) {
		const parts = pattern.exec(hash.slice(1))?.slice(1).map(decode);
		if (parts)
			return {
				section,
				sandbox: hash.startsWith("#/sandboxes/") ? parts[0] : undefined,
				page: makePage(...parts),
			};
	}
	return { section: "", page: NOWHERE };
}

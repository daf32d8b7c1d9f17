// Line icons, on a grid of 24.
import { h } from "../core/dom.js";

const PATHS = {
	alert: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.2",
	apply: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
	board: "M4 4h7v9H4zM4 17h7v3H4zM15 4h5v4h-5zM15 12h5v8h-5z",
	check: "M5 12.5l4.5 4.5L19 7.5",
	close: "M6 6l12 12M18 6L6 18",
	diff: "M12 4v10M7 9h10M7 19h10",
	external: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
	file: "M6 3h8l5 5v13H6zM14 3v5h5",
	files: "M3 5h7l2 3h9v11H3z",
	history: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3.5 2",
	keyboard: "M2.5 6h19v12h-19zM7 10h.2M12 10h.2M17 10h.2M8 14.5h8",
	layers: "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
	leave: "M10 4H4v16h6M15 8l4 4-4 4M9 12h10",
	message: "M4 4h16v12H10l-6 4.5z",
	network: "M12 3a9 9 0 100 18 9 9 0 000-18zM3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18",
	question: "M12 3a9 9 0 100 18 9 9 0 000-18zM9.5 9.5a2.5 2.5 0 115 0c0 2-2.5 2-2.5 4M12 16.8v.2",
	sessions: "M3 5h18v14H3zM7 9.5l3 2.5-3 2.5M12.5 15H17",
	theme: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 3v18M12 9l5-3.5M12 14l8-5.5M12 19l8.5-6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
	h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));

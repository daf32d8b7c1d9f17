// The console's addresses. routes.js reads them back.

/** @param {(string | number)[]} parts */
const to = (...parts) => `#/${parts.map((part) => encodeURIComponent(part)).join("/")}`;

export const links = {
	board: to(),
	sessions: to("sessions"),
	network: to("network"),
	project: (/** @type {string} */ slug) => to("projects", slug),
	mission: (/** @type {string} */ id) => to("missions", id),
	/** @param {string} sandbox @param {string} name */
	session: (sandbox, name) => to("sandboxes", sandbox, "sessions", name),
	/** @param {string} sandbox @param {string} name */
	review: (sandbox, name) => to("sandboxes", sandbox, "sessions", name, "changes"),
	apply: (/** @type {string} */ sandbox) => to("sandboxes", sandbox, "apply"),
	history: (/** @type {string} */ sandbox) => to("sandboxes", sandbox, "history"),
	/** @param {string} sandbox @param {number} number */
	revision: (sandbox, number) => to("sandboxes", sandbox, "history", number),
	/** @param {string} sandbox */
	files: (sandbox, path = "") => to("sandboxes", sandbox, "files", ...path.split("/").filter(Boolean)),
	/** @param {string} sandbox @param {string} path */
	blame: (sandbox, path) => to("sandboxes", sandbox, "blame", ...path.split("/")),
	layers: (/** @type {string} */ sandbox) => to("sandboxes", sandbox, "layers"),
};

// Numbers, sizes and times as people read them.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
/** @type {[string, number][]} */
const SPANS = [
	["d", 86_400_000],
	["h", 3_600_000],
	["min", 60_000],
	["s", 1000],
];
const OPENING =
	/^(a|an|cannot|if|include|install|it|its|no|nothing|only|run|see|show|that|the|there|this|use|you|your) /;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} bytes */
export function size(bytes) {
	const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
	const value = bytes / 1024 ** power;
	return `${value.toFixed(power && value < 10 ? 1 : 0)} ${UNITS[power]}`;
}

/** @param {number} ms */
export function duration(ms) {
	const [unit, span] = SPANS.find(([, length]) => ms >= length) ?? ["ms", 1];
	return `${Math.max(Math.floor(ms / span), 0)} ${unit}`;
}

/** @param {number} timeMs */
export function relative(timeMs) {
	const passed = Date.now() - timeMs;
	if (Math.abs(passed) < 60_000) return "just now";
	return passed > 0 ? `${duration(passed)} ago` : `in ${duration(-passed)}`;
}

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/** @param {number} dollars */
export const money = (dollars) => `$${dollars.toFixed(2)}`;

/** @param {Api.Spending | undefined} usage */
export function spending(usage) {
	const tokens = usage ? usage.input_tokens + usage.output_tokens : 0;
	if (!usage || !tokens) return "";
	return `${compact(tokens)} tokens${usage.cost_usd_micros ? `, ${money(usage.cost_usd_micros / 1e6)}` : ""}`;
}

/** @param {string} word such as needs_you */
export const words = (word) => word.replaceAll("_", " ");

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * A message may begin with a name or a path, whose letter case matters. So only the usual openings get a capital.
 * @param {string} message
 */
export const sentence = (message) => (OPENING.test(message) ? capitalized(message) : message);

/** @param {string[]} argv */
export const commandLine = (argv) =>
	argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");

// Makes visible the characters that would otherwise hide, reorder or restyle the text around them.

/** How the API carries a byte that is not UTF-8: as this plus the byte. */
const STRAY_BYTE = 0x10fe00;
// Tabs and line feeds stay, and so does the joiner within an emoji.
const HIDDEN = /((?![\t\n]|\u200d\p{Extended_Pictographic})[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u{10fe00}-\u{10feff}])/u;
/** @type {Record<string, string>} */
const SHORT = { "\x1b": "\\e", "\r": "\\r", "\n": "\\n", "\t": "\\t" };

/** @param {string} character */
export function spell(character) {
	const code = character.codePointAt(0) ?? 0;
	if (code < 0x80 || code >= STRAY_BYTE)
		return SHORT[character] ?? `\\x${(code % 0x100).toString(16).padStart(2, "0")}`;
	return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
}

/**
 * Ordinary text at the even places, and one hidden character at each odd one.
 * @param {string} text
 */
export const splitHidden = (text) => text.split(HIDDEN);

/** @param {string} text */
export const spelledOut = (text) =>
	splitHidden(text)
		.map((part, i) => (i % 2 ? spell(part) : part))
		.join("");

/**
 * For a name, in which a line break must not pass for a space.
 * @param {string} text
 */
export const oneLine = (text) => text.replace(/[\n\t]/g, spell);

/** @param {string} text @param {number} most */
export const clip = (text, most) =>
	text.length > most
		? `${text.slice(0, most)}… (${(text.length - most).toLocaleString("en")} more characters)`
		: text;

/**
 * A line of output without its escape sequences, and without what a carriage return wrote over.
 * @param {string} line
 */
export function withoutEscapes(line) {
	// eslint-disable-next-line no-control-regex
	const bare = line.replace(/\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g, "");
	return bare.split("\r").findLast(Boolean) ?? "";
}

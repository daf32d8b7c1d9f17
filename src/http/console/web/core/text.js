// Makes visible the characters that would otherwise hide, reorder or restyle the text around them.

/** How the API carries a byte that is not UTF-8: as this plus the byte. */
const STRAY_BYTE = 0x10fe00;
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u{10fe00}-\u{10feff}]/u;
/** Tabs, line feeds, and what joins or colours an emoji. */
const HARMLESS = /[\t\n]|\u200d\p{Extended_Pictographic}|(?<=\p{Extended_Pictographic})\ufe0f|\ufe0f\u20e3/u;
/** The Greek and Cyrillic letters that pass for Latin ones. */
const TWIN =
	"[\\u0391\\u0392\\u0395-\\u0397\\u0399\\u039a\\u039c\\u039d\\u039f\\u03a1\\u03a4\\u03a5\\u03a7" +
	"\\u03bd\\u03bf\\u03f2\\u03f3" +
	"\\u0405\\u0406\\u0408\\u0410\\u0412\\u0415\\u041a\\u041c-\\u041e\\u0420-\\u0422\\u0425\\u0430\\u0435\\u043e" +
	"\\u0440\\u0441\\u0443\\u0445\\u0455\\u0456\\u0458\\u04bb\\u04cf\\u0501\\u051b\\u051d]";
/** One of those beside a Latin letter, other than that of a \n or a %s. */
const DISGUISED = `${TWIN}(?:(?=[A-Za-z])|(?<=(?<![\\\\%])[A-Za-z].))`;
const HIDDEN = new RegExp(`((?=${UNSEEN.source})(?!${HARMLESS.source})[^]|${DISGUISED})`, "u");
/** In a name also: any odd space, a space at an end of a part, and what passes for a slash or a dot. */
const MISLEADING = /[\n\t\u2024\u2044\u2215\u2571\u2800\u29f8\uff0e\uff0f]|(?! )\p{Zs}|(?<=^|[/ ]) | (?=$|\/)/gu;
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
 * For a name, which must not pass for another.
 * @param {string} text
 */
export const plainName = (text) => text.replace(MISLEADING, spell);

/** @param {string} text */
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

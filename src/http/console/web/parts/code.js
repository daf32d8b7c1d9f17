// Code and paths, shown so that what is read is what is there.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { clip } from "../core/text.js";

export const LINE_LENGTH_MAX = 2000;
const REST_MAX = 200_000;
const RIGHT_TO_LEFT = "\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc\\u{10800}-\\u{10fff}\\u{1e800}-\\u{1efff}";
const PHRASE = new RegExp(`([${RIGHT_TO_LEFT}]+(?: [${RIGHT_TO_LEFT}]+)*)`, "u");

/**
 * Hebrew or Arabic letters would turn the signs and digits between them around, with no control character.
 * @param {string} text @returns {Child}
 */
export const inOrder = (text) => text.split(PHRASE).map((part, i) => (i % 2 ? h("bdi", part) : part));

/**
 * The end of a long line is folded, and not cut, since that is where one would hide something.
 * @param {string} text @returns {Child}
 */
export const codeLine = (text) => [
	inOrder(text.slice(0, LINE_LENGTH_MAX)),
	text.length > LINE_LENGTH_MAX &&
		h("details.rest",
			h("summary", count(text.length - LINE_LENGTH_MAX, "more character")),
			h("div", clip(text.slice(LINE_LENGTH_MAX), REST_MAX)),
		),
];

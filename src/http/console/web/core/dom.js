// Brings the document in line with a description of it. Elements that stay are never rebuilt, so focus, selection,
// scrolling and typed text outlast a refresh. This is the only module that makes nodes, and a string is always text.
import { spell, spelledOut, splitHidden } from "./text.js";

const SVG = "http://www.w3.org/2000/svg";
const SAFE_LINK = /^(#\/|https?:\/\/)/;
/** Past this many in one string they are spelled out without an element each. */
const MARKS_MAX = 40;

/** @typedef {{key: string, view: View | string}} Slot */
/** @type {WeakMap<Node, Slot>} */
const drawn = new WeakMap();

/**
 * @param {string} selector a tag and its classes, as in "p.muted"
 * @param {[Props, ...Child[]] | Child[]} rest its props, if it has any, and its children
 * @returns {View}
 */
export function h(selector, ...rest) {
	const hasProps = rest[0]?.constructor === Object && !("children" in Object(rest[0]));
	const props = /** @type {Props} */ (hasProps ? rest.shift() : {});
	const children = /** @type {Child[]} */ (rest);
	const [tag, ...classes] = selector.split(".");
	return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null }, children };
}

/**
 * A child without a key is known by its place, in which those that are left out count too.
 * @param {Child} child @param {string} place @param {Slot[]} slots @param {string} list
 */
function flatten(child, place, slots, list = "") {
	if (!child) return;
	if (Array.isArray(child)) {
		child.forEach((item, i) => flatten(item, `${place}.${i}`, slots, place));
	} else if (typeof child !== "string") {
		const { key } = child.props;
		slots.push({ key: `${child.tag} ${key === undefined ? place : `${list}:${key}`}`, view: child });
	} else {
		const parts = splitHidden(child);
		(parts.length > 2 * MARKS_MAX ? [spelledOut(child)] : parts).forEach((part, i) => {
			if (part)
				slots.push({
					key: `${place}/${i}`,
					view: i % 2 ? h("span.hidden-character", spell(part)) : part,
				});
		});
	}
}

/** @param {HTMLElement | SVGElement} element @param {string} name @param {unknown} value */
function setProp(element, name, value) {
	if (name.startsWith("on") || name === "checked" || name === "selected") Reflect.set(element, name, value ?? null);
	else if (name === "style")
		Object.entries(value ?? {}).forEach(([property, text]) => element.style.setProperty(property, text));
	else if (value === null || value === undefined || value === false) element.removeAttribute(name);
	else if (name === "href" && !SAFE_LINK.test(String(value))) element.removeAttribute(name);
	else element.setAttribute(name, value === true ? "" : spelledOut(String(value)));
}

/** @param {Node} node @param {View | string} view @param {View | string | undefined} former */
function update(node, view, former) {
	if (typeof view === "string") {
		const text = /** @type {Text} */ (node);
		if (view.startsWith(text.data)) text.appendData(view.slice(text.length));
		else text.data = view;
		return;
	}
	const element = /** @type {HTMLElement} */ (node);
	const old = typeof former === "object" ? former.props : {};
	for (const name of Object.keys({ ...old, ...view.props }))
		if (name !== "key" && name !== "initial" && view.props[name] !== old[name])
			setProp(element, name, view.props[name]);
	render(element, view.children);
	if (!former) Object.assign(element, view.props.initial);
}

/** @param {Element} parent @param {View | string} view */
function create(parent, view) {
	if (typeof view === "string") return document.createTextNode("");
	return view.tag === "svg" || parent.namespaceURI === SVG
		? document.createElementNS(SVG, view.tag)
		: document.createElement(view.tag);
}

/**
 * Moving a node would cost it the focus, so the others move around the one that has it.
 * @param {Element} parent @param {Node[]} nodes
 */
function arrange(parent, nodes) {
	const staying = new Set(nodes);
	for (const node of [...parent.childNodes]) if (!staying.has(node)) node.remove();
	let next = parent.firstChild;
	for (const node of nodes) {
		if (node === next || (node.parentNode && node.contains(document.activeElement))) next = node.nextSibling;
		else parent.insertBefore(node, next);
	}
}

/**
 * A view that is the very object of last time is skipped, with all beneath it.
 * @param {Element} parent @param {Child} content
 */
export function render(parent, content) {
	/** @type {Slot[]} */
	const slots = [];
	flatten(content, "", slots);
	const present = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key, node]));

	arrange(
		parent,
		slots.map((slot) => {
			const node = present.get(slot.key) ?? create(parent, slot.view);
			const former = drawn.get(node)?.view;
			present.delete(slot.key);
			if (former !== slot.view) update(node, slot.view, former);
			drawn.set(node, slot);
			return node;
		}),
	);
}

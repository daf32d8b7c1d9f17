// The types that the console's modules share. Only the type checker reads this.

/** An element as it should be; see web/core/dom.js. */
interface View {
	tag: string;
	props: Props;
	children: Child[];
}

/** Numbers are left out so that `count && view` is an error, and not a stray 0. */
type Child = View | string | false | null | undefined | Child[];

interface Props {
	/** Tells the items of a list apart, so that each keeps its element. */
	key?: string | number;
	/** Properties that are set once, and are then the user's: a field's value, whether details are open. */
	initial?: Record<string, unknown>;
	style?: Record<string, string>;
	onclick?: (event: MouseEvent) => unknown;
	onsubmit?: (event: SubmitEvent) => unknown;
	onchange?: (event: Event & { target: HTMLInputElement }) => unknown;
	oninput?: (event: Event & { target: HTMLInputElement }) => unknown;
	[attribute: string]: unknown;
}

type Tone = "good" | "warn" | "bad" | "info" | "plain";

/** One visit to an address. What it remembers between refreshes lives in its closure. */
interface Page<Data> {
	title: string;
	/** How often to load again, for what causes no event. */
	everyMs?: (data: Data) => number;
	load(): Promise<Data>;
	view(data: Data): Child;
}

interface Route {
	/** The entry of the navigation that it lies under. */
	section: string;
	sandbox?: string;
	page: Page<any>;
}

type StreamState = "live" | "polling" | "offline";

interface PatchLine {
	kind: "context" | "added" | "removed" | "hunk" | "note";
	text: string;
	before?: number;
	after?: number;
}

interface PatchFile {
	path: string;
	binary: boolean;
	modes: string[];
	/** Of a new file. */
	executable?: boolean;
	added: number;
	removed: number;
	lines: PatchLine[];
}

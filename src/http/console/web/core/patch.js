// Reads a patch in git's format.

/** @type {Record<string, string>} */
const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/**
 * Bytes that are not UTF-8 become the code points by which the API carries them, so that names compare equal.
 * @param {number[]} bytes
 */
function decode(bytes) {
	const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
	let text = "";
	for (let i = 0; i < bytes.length;) {
		const length = bytes[i] < 0xc0 ? 1 : bytes[i] < 0xe0 ? 2 : bytes[i] < 0xf0 ? 3 : 4;
		try {
			text += decoder.decode(Uint8Array.from(bytes.slice(i, i + length)));
			i += length;
		} catch {
			text += String.fromCodePoint(0x10fe00 + bytes[i++]);
		}
	}
	return text;
}

/** @param {string} name */
function unquote(name) {
	if (!name.startsWith('"')) return name;
	return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, /** @type {string} */ octal, letter) =>
		octal
			? decode(
					octal
						.slice(1)
						.split("\\")
						.map((byte) => parseInt(byte, 8)),
				)
			: (ESCAPES[letter] ?? letter),
	);
}

/** @param {PatchFile} file @param {string} line */
function readHeader(file, line) {
	if (line.startsWith("rename to ")) file.path = unquote(line.slice("rename to ".length));
	else if (/^(old|new) mode /.test(line)) file.modes.push(line.slice(-3));
	else if (line === "new file mode 100755") file.executable = true;
	else if (/^(GIT binary patch|Binary files )/.test(line)) file.binary = true;
}

/** @param {string} patch */
export function parsePatch(patch) {
	/** @type {PatchFile[]} */
	const files = [];
	let before = 0;
	let after = 0;

	for (const line of patch.split("\n")) {
		const file = files.at(-1);
		const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
		const text = line.slice(1);

		if (line.startsWith("diff --git ")) {
			// Both names are the same, spaces and all, unless a later line tells of a rename.
			const names = line.slice("diff --git ".length);
			const path = unquote(names.slice((names.length + 1) / 2)).slice("b/".length);
			files.push({ path, binary: false, modes: [], added: 0, removed: 0, lines: [] });
		} else if (!file || file.binary) {
			continue;
		} else if (hunk) {
			[before, after] = [Number(hunk[1]), Number(hunk[2])];
			file.lines.push({ kind: "hunk", text: line });
		} else if (file.lines.length === 0) {
			readHeader(file, line);
		} else if (line[0] === "+") {
			file.lines.push({ kind: "added", text, after: after++ });
			file.added++;
		} else if (line[0] === "-") {
			file.lines.push({ kind: "removed", text, before: before++ });
			file.removed++;
		} else if (line[0] === " ") {
			file.lines.push({ kind: "context", text, before: before++, after: after++ });
		} else if (line[0] === "\\") {
			file.lines.push({ kind: "note", text: text.trim() });
		}
	}
	return files;
}

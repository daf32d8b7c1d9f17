// Calls the catalog's operations.
import { recall } from "./stored.js";

/** A browser opens six connections to a host. The rest are for the event stream, for actions and for other tabs. */
const READS_AT_ONCE = 3;
const READ_TIMEOUT_MS = 120_000;

export class Failure extends Error {
	/** @param {Api.Failure} details @param {number} status HTTP's, or 0 without an answer */
	constructor(details, status = 0) {
		super(details.message);
		this.details = details;
		this.status = status;
	}
}

/** @param {unknown} error @returns {Api.Failure} */
export const detailsOf = (error) =>
	error instanceof Failure ? error.details : { code: "failed", message: String(error) };

/** @param {unknown} error */
export const isSignedOut = (error) => error instanceof Failure && error.status === 401;

/**
 * @template {Api.Name} N
 * @param {N} name @param {Api.Params} params @param {{token?: string, signal?: AbortSignal}} options
 * @returns {Promise<Api.Result<N>>}
 */
export async function call(name, params = {}, { token = recall("token") ?? "", signal } = {}) {
	const response = await fetch(`api/v1/${name}`, {
		method: "POST",
		headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
		body: JSON.stringify(params),
		signal,
	}).catch(() => null);
	const body = await response?.json().catch(() => null);

	if (response?.ok && body) return body;
	throw new Failure(
		body?.error ?? {
			code: "unavailable",
			message: response ? `the answer could not be read (HTTP ${response.status})` : "ephrun does not answer",
			hint: "if it was shut down, 'ephrun console' starts it again",
		},
		response?.status,
	);
}

let reading = 0;
/** @type {((value: void) => void)[]} */
const waiting = [];

/**
 * As call(), for what a page loads: it waits for its turn.
 * @template {Api.Name} N
 * @param {N} name @param {Api.Params} params
 */
export async function read(name, params = {}) {
	if (reading++ >= READS_AT_ONCE) await new Promise((resolve) => waiting.push(resolve));
	try {
		return await call(name, params, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
	} finally {
		reading--;
		waiting.shift()?.();
	}
}

/** What a token may call never changes, so it is refused once and not at each refresh. */
const forbidden = new Set();

/**
 * As read(), for what a page can do without: null if the token or the build lacks it, or if it has just gone.
 * @template {Api.Name} N
 * @param {N} name @param {Api.Params} params
 */
export async function readIfAble(name, params = {}) {
	const question = JSON.stringify([recall("token"), name, params]);
	try {
		return forbidden.has(question) ? null : await read(name, params);
	} catch (error) {
		const { code } = detailsOf(error);
		if (code === "forbidden" && !isSignedOut(error)) forbidden.add(question);
		if (forbidden.has(question) || code === "unsupported" || code === "not_found") return null;
		throw error;
	}
}

/**
 * Every page of a list that goes on with `after`; none where readIfAble() gives null.
 * @template {"project.ls" | "project.tasks" | "project.decisions"} N
 * @param {N} name @param {Api.Params} params
 */
export async function readPages(name, params = {}) {
	/** @type {Api.Result<N>[]} */
	const pages = [];
	for (let page = await readIfAble(name, params); page;) {
		pages.push(page);
		page = page.next_after ? await read(name, { ...params, after: page.next_after }) : null;
	}
	return pages;
}

// What several pages load about sessions, across sandboxes.
import { detailsOf, isSignedOut, read, readIfAble } from "./api.js";
import { sandboxes } from "./sandboxes.js";

/** @typedef {Api.Session & {sandbox: string}} Placed */
/** @typedef {{sandbox: string, failure: Api.Failure}} Trouble */

/**
 * One sandbox that cannot be read, as when its checkout has gone, must not hide the others.
 * @template T
 * @param {(sandbox: Api.Sandbox) => Promise<T[]>} load
 */
export async function acrossSandboxes(load) {
	/** @type {Trouble[]} */
	const troubles = [];
	const lists = await Promise.all(
		sandboxes.map((sandbox) =>
			load(sandbox).catch((error) => {
				if (isSignedOut(error) || detailsOf(error).code === "unavailable") throw error;
				troubles.push({ sandbox: sandbox.id, failure: detailsOf(error) });
				return [];
			}),
		),
	);
	return { items: lists.flat(), troubles };
}

/** @param {Api.Sandbox} sandbox @returns {Promise<Placed[]>} */
export async function sessionsOf({ id, sessions }, closed = false) {
	if (sessions === 0 && !closed) return [];
	return (await read("ls", { sandbox_id: id, closed })).sessions.map((session) => ({ ...session, sandbox: id }));
}

/**
 * The open session of that name, or else the one that was closed last.
 * @param {string} id @param {string} name
 */
export async function findSession(id, name) {
	const named = (/** @type {Placed} */ session) => session.name === name;
	return (
		(await sessionsOf({ id })).find(named) ??
		(await sessionsOf({ id }, true))
			.filter(named)
			.sort((a, b) => (a.closed_ms ?? 0) - (b.closed_ms ?? 0))
			.at(-1)
	);
}

/**
 * Only an update leaves conflicts in a session, so the log says which are worth asking.
 * @template {Placed} S
 * @param {S[]} sessions of one sandbox
 * @returns {Promise<(S & {conflicts: Api.Conflict[]})[]>}
 */
export async function withConflicts(sessions) {
	const changed = sessions.filter(({ changes, unreachable }) => changes && !unreachable);
	const log =
		changed[0] && (await readIfAble("events", { sandbox_id: changed[0].sandbox, name: "update", last_n: 500 }));
	const suspects = changed.filter(({ name }) => !log || log.events.some((event) => event.session === name));

	return Promise.all(
		sessions.map(async (session) => {
			const answer = suspects.includes(session)
				? await readIfAble("conflicts", { sandbox_id: session.sandbox, session: session.name })
				: null;
			return { ...session, conflicts: answer?.conflicts ?? [] };
		}),
	);
}

/** @type {Map<string, {stamp: string, blocked: Api.Blocked[]}>} */
const lastBlocked = new Map();

/**
 * Listing is a mutation, and would crowd the real ones out of the supervisor's records. So a session is asked only
 * when the log or its rules say that the answer may have changed.
 * @param {Placed[]} sessions
 * @returns {Promise<(Placed & {blocked: Api.Blocked[]})[]>}
 */
export async function withBlocked(sessions) {
	const logs = new Map(
		[...new Set(sessions.map(({ sandbox }) => sandbox))].map((id) => [
			id,
			readIfAble("events", { sandbox_id: id, name: "network.blocked", last_n: 500 }),
		]),
	);

	return Promise.all(
		sessions.map(async (session) => {
			const log = await logs.get(session.sandbox);
			const last = log ? log.events.findLast((event) => event.session === session.name)?.id : "unknown";
			if (last === undefined || session.unreachable) return { ...session, blocked: [] };
			const key = `${session.sandbox}/${session.name}`;
			// Past 128 an hour, refusals leave no event.
			const minute = Math.floor(Date.now() / 60_000);
			const stamp = JSON.stringify([last, minute, session.created_ms, session.network, session.allow]);
			if (lastBlocked.get(key)?.stamp !== stamp) {
				const answer = await readIfAble("allow", { sandbox_id: session.sandbox, session: session.name });
				lastBlocked.set(key, { stamp, blocked: answer?.blocked.toReversed() ?? [] });
			}
			return { ...session, blocked: lastBlocked.get(key)?.blocked ?? [] };
		}),
	);
}

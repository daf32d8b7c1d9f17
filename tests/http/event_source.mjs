// Follows a stream with the eventsource package: event_source.mjs URL TOKEN. It prints each event as a line of JSON.
import { EventSource } from "eventsource";

const [url, token] = process.argv.slice(2);
const source = new EventSource(url, {
	fetch: (input, init) => fetch(input, { ...init, headers: { ...init.headers, Authorization: `Bearer ${token}` } }),
});

for (const type of ["message", "ready", "gap", "end"]) {
	source.addEventListener(type, (event) =>
		console.log(JSON.stringify({ type, id: event.lastEventId, data: JSON.parse(event.data) })),
	);
}
source.addEventListener("error", (event) => {
	if (source.readyState === EventSource.CLOSED) console.log(JSON.stringify({ type: "closed", status: event.code }));
});

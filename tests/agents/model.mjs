// A model that a test scripts: it answers each request of the agent with what the test says next.
import assert from "node:assert/strict";
import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

// It is there only to end a test that has failed.
const DISCOVERY_MS = 45000;

export class Model {
	#dialect;
	#key;
	#server = createServer((request, response) => this.#receive(request, response));
	#arrivals = new EventEmitter();
	#turns = on(this.#arrivals, "turn");
	#response;
	#calls = 0;
	// The agent's latest request.
	request;

	constructor(dialect, key) {
		this.#dialect = dialect;
		this.#key = key;
	}

	async listen() {
		await once(this.#server.listen(0, "127.0.0.1"), "listening");
		return `http://127.0.0.1:${this.#server.address().port}`;
	}

	close() {
		this.#server.closeAllConnections();
		this.#server.close();
	}

	async #receive(request, response) {
		const body = await text(request);

		if (request.method !== "POST" || request.url.split("?")[0] !== this.#dialect.path) {
			response.writeHead(404).end();
			return;
		}
		assert.ok(request.rawHeaders.some((header) => header.includes(this.#key)), "the agent did not send its key");
		this.#arrivals.emit("turn", JSON.parse(body), response);
	}

	async nextTurn() {
		[this.request, this.#response] = (await this.#turns.next()).value;
	}

	#stream(events) {
		this.#response.writeHead(200, { "content-type": "text/event-stream" });
		this.#response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
	}

	// The agent's MCP tools, as the model is shown them: { server, name, ... }.
	get tools() {
		return this.#dialect.tools(this.request);
	}

	// Has the agent call a tool, and gives the text that it then sends to the model.
	call(name, input) {
		const tool = this.tools.find((each) => each.name === name);

		assert.ok(tool, `the agent does not offer ${name}`);
		return this.#call(tool, input);
	}

	// An agent may ask its model before the servers are up, or hold their tools back until it is asked for them.
	async discover(count) {
		const deadline = Date.now() + DISCOVERY_MS;

		while (this.tools.length < count && Date.now() < deadline)
			await this.#call(...this.#dialect.discovery(this.request));
	}

	async #call(tool, input) {
		const id = `call_${++this.#calls}`;

		this.#stream(this.#dialect.call(id, tool, input));
		await this.nextTurn();
		return this.#dialect.result(this.request, id);
	}

	say(words) {
		this.#stream(this.#dialect.say(words));
	}
}

// The four protocols, as a provider streams them. An answer is { thought, words, call: { id, name, input } }, of which
// any part may be missing. Texts come in two pieces, so that an agent which passes pieces on is seen to.
export const USAGE = { input: 100, output: 10 };

const halves = (text) => (text ? [text.slice(0, text.length / 2), text.slice(text.length / 2)] : []);
const named = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
const plain = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");

function anthropic({ thought, words, call }, id) {
	const blocks = [
		thought && [{ type: "thinking", thinking: "", signature: "" },
			...halves(thought).map((thinking) => ({ type: "thinking_delta", thinking })),
			{ type: "signature_delta", signature: "c2lnbmVk" }],
		words && [{ type: "text", text: "" }, ...halves(words).map((text) => ({ type: "text_delta", text }))],
		call && [{ type: "tool_use", id: call.id, name: call.name, input: {} },
			{ type: "input_json_delta", partial_json: JSON.stringify(call.input) }],
	].filter(Boolean);
	const usage = { input_tokens: USAGE.input, output_tokens: 1 };

	return named([
		{ type: "message_start", message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage } },
		...blocks.flatMap(([block, ...deltas], index) => [
			{ type: "content_block_start", index, content_block: block },
			...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
			{ type: "content_block_stop", index },
		]),
		{ type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage: { output_tokens: USAGE.output } },
		{ type: "message_stop" },
	]);
}

function responses({ thought, words, call }, id) {
	const status = "completed";
	const output = [
		thought && { type: "reasoning", id: `rs_${id}`, summary: [{ type: "summary_text", text: thought }] },
		words && { type: "message", id: `msg_${id}`, status, role: "assistant",
			content: [{ type: "output_text", text: words, annotations: [] }] },
		call && { type: "function_call", id: `fc_${id}`, status, call_id: call.id, name: call.name,
			arguments: JSON.stringify(call.input) },
	].filter(Boolean);
	const usage = {
		input_tokens: USAGE.input, input_tokens_details: { cached_tokens: 0 },
		output_tokens: USAGE.output, output_tokens_details: { reasoning_tokens: 0 },
		total_tokens: USAGE.input + USAGE.output,
	};
	const response = { id, object: "response", created_at: 1, model: "scripted" };

	return named([
		{ type: "response.created", response: { ...response, status: "in_progress", output: [] } },
		...output.map((item, index) => ({ type: "response.output_item.done", output_index: index, item })),
		{ type: "response.completed", response: { ...response, status, output, usage } },
	].map((event, index) => ({ ...event, sequence_number: index })));
}

function chat({ thought, words, call }, id) {
	const chunk = (more) => ({ id, object: "chat.completion.chunk", created: 1, model: "scripted", ...more });
	const deltas = [
		{ role: "assistant" },
		...halves(thought).map((piece) => ({ reasoning_content: piece })),
		...halves(words).map((content) => ({ content })),
		call && { tool_calls: [
			{ index: 0, id: call.id, type: "function", function: { name: call.name, arguments: JSON.stringify(call.input) } }] },
	].filter(Boolean);
	const usage = { prompt_tokens: USAGE.input, completion_tokens: USAGE.output, total_tokens: USAGE.input + USAGE.output };

	return `${plain([
		...deltas.map((delta) => chunk({ choices: [{ index: 0, delta, finish_reason: null }] })),
		chunk({ choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] }),
		chunk({ choices: [], usage }),
	])}data: [DONE]\n\n`;
}

function gemini({ thought, words, call }) {
	const parts = [
		thought && { thought: true, text: thought },
		...halves(words).map((text) => ({ text })),
		call && { functionCall: { id: call.id, name: call.name, args: call.input } },
	].filter(Boolean);
	const events = parts.map((part) => ({ candidates: [{ index: 0, content: { role: "model", parts: [part] } }] }));

	events.at(-1).candidates[0].finishReason = "STOP";
	events.at(-1).usageMetadata =
		{ promptTokenCount: USAGE.input, candidatesTokenCount: USAGE.output, totalTokenCount: USAGE.input + USAGE.output };
	return plain(events);
}

// By the end of a request's path.
export const PROTOCOLS = {
	"/v1/messages": anthropic,
	"/v1/responses": responses,
	"/v1/chat/completions": chat,
	":streamGenerateContent": gemini,
};

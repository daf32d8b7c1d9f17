/*
 * A visitor's request to a shared URL, and then the answer of the session's server. What the router passes on must be
 * one head, which reads back with the same framing, and a request must name no host but the one that it was routed by.
 */
#include "src/http/share/router/message.h"
#include "tests/fuzz/fuzz.h"

static void require_same_framing(const Head *a, const Head *b)
{
	REQUIRE(a->body.state == b->body.state && a->body.left == b->body.left);
}

static void check_question(const Question *question, const Face *face, const Peer *peer)
{
	_cleanup_(buffer_clear) Buffer head = { 0 };
	Question again = { 0 };

	question_write(question, face, peer, &head);
	REQUIRE(http_head_size(head.data, head.size) == head.size);
	REQUIRE(question_parse(head.data, head.size, &again));
	REQUIRE(text_equal(again.host.text, face->keep_host ? "a.share.test" : "localhost"));
	REQUIRE(text_equal(again.method, question->method) && text_equal(again.target, question->target));
	REQUIRE(again.websocket == question->websocket && (again.websocket || again.closing));
	require_same_framing(&again.head, &question->head);
	head_clear(&again.head);
}

static void check_answer(const Answer *answer, const Question *question, const Face *face)
{
	_cleanup_(buffer_clear) Buffer head = { 0 };
	Answer again = { 0 };

	answer_write(answer, face, answer->closing, &head);
	REQUIRE(http_head_size(head.data, head.size) == head.size);
	REQUIRE(answer_parse(head.data, head.size, question, &again));
	REQUIRE(again.status == answer->status && again.closing == answer->closing);
	require_same_framing(&again.head, &answer->head);
	head_clear(&again.head);
}

void fuzz_share(Buffer *input)
{
	const uint8_t choice = fuzz_choice(input);
	const Face face = { "https://a.share.test:8443", 3000, choice & 1 };
	const Peer peer = { { "192.0.2.1" }, choice & 2 };
	Question question = { 0 };
	Answer answer = { 0 };
	size_t size = http_head_size(buffer_text(input), input->size);

	if (size > 0 && question_parse(input->data, size, &question)) {
		check_question(&question, &face, &peer);
		buffer_consume(input, size);
		size = http_head_size(buffer_text(input), input->size);
		if (size > 0 && answer_parse(input->data, size, &question, &answer))
			check_answer(&answer, &question, &face);
	}
	head_clear(&question.head);
	head_clear(&answer.head);
}

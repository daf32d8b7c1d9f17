/* Carries a request through libmicrohttpd's calls: the head, the body in parts, and the wait for its answer. */
#include "src/http/server/flow.h"

#include "src/base/text.h"
#include "src/http/server/server.h"

/* What a body must bring within each timeout. */
#define PROGRESS_MIN (16 * KIB)
/* No answer can be sent in the middle of a body. So much is thrown away in the hope of its end. */
#define DISCARD_MAX (64 * MIB)

void flow_resume(Flow *flow)
{
	if (!TAKE(flow->suspended, false))
		return;
	MHD_resume_connection(flow->connection);
	if (flow->phase == PHASE_BODY)
		peer_expect(flow->peer);
	peers_stir();
}

static int on_hangup(_unused_ sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, void *context)
{
	peer_drop(((Flow *)context)->peer);
	return 0;
}

/* libmicrohttpd does not watch a connection that is suspended. */
void flow_suspend(Flow *flow)
{
	if (TAKE(flow->suspended, true))
		return;
	MHD_suspend_connection(flow->connection);
	flow->peer->deadline_ms = 0;
	if (!flow->hangup)
		sd_event_add_io(server_loop(), &flow->hangup, flow->peer->fd, EPOLLRDHUP, on_hangup, flow);
}

void flow_end(Flow *flow)
{
	flow->ended = true;
	flow->exchange.gone = NULL;
	flow->exchange.drained = NULL;
	flow->hangup = sd_event_source_disable_unref(flow->hangup);
	ask_owner_clear(&flow->asks);
	flow_resume(flow);
}

/* The service may still drop its asks, but can no longer answer. */
static void tell_gone(Flow *flow)
{
	void (*gone)(Exchange *) = TAKE_POINTER(flow->exchange.gone);
	bool had_ended = TAKE(flow->ended, true);

	if (gone)
		gone(&flow->exchange);
	flow->ended = had_ended;
}

void flow_abandon(Flow *flow, unsigned status, const Error *error)
{
	if (flow->ended)
		return;
	tell_gone(flow);
	if (error && !flow->status)
		exchange_reply_error(&flow->exchange, status, error);
	else
		exchange_end(&flow->exchange, false);
}

bool flow_check_token(Flow *flow)
{
	Error error;

	if (!flow->bearer || bearer_is_good(flow->bearer))
		return true;
	error_set(&error, ERROR_FORBIDDEN, "the token was revoked or has expired");
	flow->exchange.is_revoked = true;
	flow_abandon(flow, MHD_HTTP_UNAUTHORIZED, &error);
	return false;
}

void exchange_read_body(Exchange *exchange, BodyTaker *take)
{
	Flow *flow = (Flow *)exchange;

	flow->take = take;
	flow->paused = false;
	flow_resume(flow);
}

static bool gather(Exchange *exchange, const char *data, size_t size)
{
	Flow *flow = (Flow *)exchange;

	if (!data) {
		exchange->endpoint->serve(exchange);
	} else if (exchange->body.size + size > exchange->endpoint->body_max) {
		exchange_refuse(exchange, 413, ERROR_LIMIT, "the request's body may have %s at most",
				format_size(exchange->endpoint->body_max).text);
	} else if (!bearer_hold_bytes(flow->bearer, size)) {
		exchange_refuse(exchange, 0, ERROR_UNAVAILABLE, "too many large requests are under way");
	} else {
		flow->held_bytes += size;
		buffer_append(&exchange->body, data, size);
	}
	return true;
}

static enum MHD_Result send_answer(Flow *flow)
{
	enum MHD_Result result = MHD_queue_response(flow->connection, flow->status, flow->response);

	MHD_destroy_response(TAKE_POINTER(flow->response));
	flow->phase = PHASE_ANSWER;
	flow->peer->deadline_ms = 0;
	figures.answers[MIN(flow->status / 100, ARRAY_SIZE(figures.answers)) - 1]++;
	return result;
}

static void take_head(Flow *flow, const char *method)
{
	Exchange *exchange = &flow->exchange;

	flow->phase = PHASE_HEAD;
	exchange->method = method;
	gate_admit(flow);
	if (flow->ended)
		return;
	if (exchange->endpoint->streams_body)
		exchange->endpoint->serve(exchange);
	else
		flow->take = gather;
}

/* An answer at this point ends the connection, which is worth it only to be spared a body. */
static enum MHD_Result leave_head(Flow *flow)
{
	if (flow->response && flow->exchange.body_size > 0)
		return send_answer(flow);
	if (!flow->response && !flow->take) {
		flow_suspend(flow);
		return MHD_YES;
	}
	flow->phase = PHASE_BODY;
	peer_expect(flow->peer);
	return MHD_YES;
}

static enum MHD_Result take_part(Flow *flow, const char *data, size_t *size)
{
	if (flow->status) {
		flow->discarded += TAKE(*size, 0);
		return flow->discarded > DISCARD_MAX ? MHD_NO : MHD_YES;
	}
	if (!flow->paused) {
		flow->progress += *size;
		flow->paused = !flow->take(&flow->exchange, data, TAKE(*size, 0));
	}
	if (flow->progress >= PROGRESS_MIN) {
		flow->progress = 0;
		peer_expect(flow->peer);
	}
	if (flow->paused && !flow->status && !flow->ended)
		flow_suspend(flow);
	return MHD_YES;
}

static enum MHD_Result take_end(Flow *flow)
{
	flow->peer->may_be_sending = false;
	if (flow->phase == PHASE_BODY && !flow->paused) {
		flow->phase = PHASE_ANSWER;
		/* A body may have taken long. */
		if (!flow->status && (flow->exchange.body_size == 0 || flow_check_token(flow)))
			flow->take(&flow->exchange, NULL, 0);
	}
	if (flow->response)
		return send_answer(flow);
	if (flow->ended)
		return MHD_NO;
	flow_suspend(flow);
	return MHD_YES;
}

/* It is called for the head, for each part of the body, at the end, and again whenever it has been resumed. */
enum MHD_Result flow_handle(_unused_ void *context, _unused_ struct MHD_Connection *connection,
			    _unused_ const char *path, const char *method, _unused_ const char *version,
			    const char *data, size_t *size, void **slot)
{
	Flow *flow = *slot;

	if (!flow || flow->peer->dropped)
		return MHD_NO;
	if (flow->phase == PHASE_NEW)
		take_head(flow, method);
	if (flow->peer->dropped)
		return MHD_NO;
	if (flow->phase == PHASE_HEAD)
		return leave_head(flow);
	return *size > 0 ? take_part(flow, data, size) : take_end(flow);
}

/* Only this callback sees the target before it is decoded. */
void *flow_new(_unused_ void *context, const char *target, struct MHD_Connection *connection)
{
	Flow *flow = xmalloc(sizeof(Flow));

	*flow = (Flow){ .connection = connection, .peer = peer_of(connection), .target = xstrdup(target ?: "") };
	char *query = flow->target;
	flow->exchange.path = strsep(&query, "?");
	flow->exchange.query = query ?: "";
	flow->peer->flow = flow;
	flow->peer->may_be_sending = true;
	figures.requests++;
	return flow;
}

void flow_free(Flow *flow)
{
	Exchange *exchange = &flow->exchange;

	flow->suspended = false;
	tell_gone(flow);
	flow_end(flow);
	if (flow->bearer) {
		flow->bearer->trusted -= flow->trusted;
		bearer_release_bytes(flow->bearer, flow->held_bytes);
		bearer_leave(flow->bearer);
	}
	flow->peer->flow = NULL;
	peer_expect(flow->peer);
	if (flow->peer->standing == STANDING_WORKING)
		peer_set_standing(flow->peer, STANDING_KNOWN);
	if (flow->response)
		MHD_destroy_response(flow->response);
	buffer_clear(&exchange->body);
	json_free(exchange->access);
	strlist_clear(&flow->parameters);
	strlist_clear(&flow->query);
	strlist_clear(&flow->headers);
	buffer_clear(&flow->output);
	free(flow->target);
	free(flow);
	figures.requests--;
}

void flow_complete(_unused_ void *context, _unused_ struct MHD_Connection *connection, void **slot,
		   enum MHD_RequestTerminationCode code)
{
	figures.stalled += code == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED;
	if (*slot)
		flow_free(TAKE_POINTER(*slot));
}

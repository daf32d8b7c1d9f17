#include "src/http/server/bearer.h"

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/http/access/tokens.h"
#include "src/http/server/service.h"

#define BODIES_MAX (256 * MIB)
#define BEARER_BODIES_MAX (64 * MIB)
#define SCHEME "Bearer "

static Tokens *tokens;
static size_t body_bytes;
static struct {
	Bearer **items;
	size_t count;
	size_t capacity;
} bearers;

void bearers_open(void)
{
	tokens = tokens_open(server_instance()->state_directory);
}

void bearers_close(void)
{
	if (tokens)
		tokens_close(TAKE_POINTER(tokens));
	free(TAKE_POINTER(bearers.items));
}

/* Strangers must not be able to fill the log. */
static void log_seldom(const Error *error)
{
	static int64_t next_ms;

	if (monotonic_ms() < next_ms)
		return;
	next_ms = monotonic_ms() + HOUR_MS;
	server_log("no token is good: %s", error->message);
}

Json *bearer_authenticate(const char *authorization, Error *error)
{
	if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) {
		error_set(error, ERROR_FORBIDDEN, "this needs a token");
		error_hint(error, "send 'Authorization: Bearer TOKEN'; 'ephrun token create NAME' makes one");
		return NULL;
	}
	authorization += strlen(SCHEME);
	authorization += strspn(authorization, " ");
	_cleanup_free_ char *secret = xstrndup(authorization, strcspn(authorization, " \t"));
	Json *access = tokens_authenticate(tokens, secret, error);
	if (!access && error->code != ERROR_FORBIDDEN) {
		log_seldom(error);
		error_set(error, ERROR_FORBIDDEN, "the server cannot read its tokens");
		error_hint(error, "'ephrun token ls' on its machine says why");
	}
	return access;
}

Bearer *bearer_join(const Json *access)
{
	const char *token = access_token(access);

	ARRAY_FOREACH(bearer, &bearers) {
		if (text_equal((*bearer)->token, token)) {
			(*bearer)->exchanges++;
			return *bearer;
		}
	}
	Bearer *bearer = xmalloc(sizeof(Bearer));
	*bearer = (Bearer){ .token = xstrdup_or_null(token), .exchanges = 1 };
	return *ARRAY_PUSH(&bearers) = bearer;
}

void bearer_leave(Bearer *bearer)
{
	if (--bearer->exchanges > 0)
		return;
	ARRAY_FOREACH(item, &bearers)
		if (*item == bearer)
			*item = bearers.items[--bearers.count];
	free(bearer->token);
	free(bearer);
}

/* One event may go to a thousand streams of one token, and one look at the file is enough for them all. */
bool bearer_is_good(Bearer *bearer)
{
	uint64_t turn = 0;

	sd_event_get_iteration(server_loop(), &turn);
	if (!bearer->token || bearer->checked == turn)
		return true;
	if (!tokens_is_good(tokens, bearer->token))
		return false;
	bearer->checked = turn;
	return true;
}

bool bearer_hold_bytes(Bearer *bearer, size_t size)
{
	if (body_bytes + size > BODIES_MAX || bearer->body_bytes + size > BEARER_BODIES_MAX)
		return false;
	body_bytes += size;
	bearer->body_bytes += size;
	return true;
}

void bearer_release_bytes(Bearer *bearer, size_t size)
{
	body_bytes -= size;
	bearer->body_bytes -= size;
}

#include "src/http/share/routes.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/path.h"
#include "src/catalog/share_name.h"
#include "src/http/serve.h"
#include "src/http/share/serving.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/session_terms.h"

#define ID_DIGITS 8
#define SET_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)

static bool is_encrypted(const Share *share)
{
	return text_after(share->url, "https://");
}

/* All but its URL. */
static void describe(const Share *share, const char *state, Json *object)
{
	json_set_string(object, "id", share->id);
	json_set_string(object, "sandbox_id", share->sandbox_id);
	json_set_string(object, "session", share->session);
	json_set_integer(object, "port", share->port);
	json_set_string(object, "state", state);
	json_set_boolean(object, "public", true);
	json_set_boolean(object, "guessable", share->guessable);
	json_set_boolean(object, "encrypted", is_encrypted(share));
	json_set_integer(object, "created_ms", share->created_ms);
	if (share->expires_ms)
		json_set_integer(object, "expires_ms", share->expires_ms);
}

/* Whoever may watch can read events, so they have the id and never the name. */
static void note(const Request *request, const Sandbox *sandbox, const char *event, const Share *share)
{
	_cleanup_free_ char *detail = xasprintf("%s: port %" PRId64, share->id, share->port);

	journal_note(sandbox, &(Event){ .name = event,
					.operation = request->caller.operation,
					.session = share->session,
					.detail = detail });
}

static int check_port(const Session *session, int64_t port, Error *error)
{
	_cleanup_free_ char *number = xasprintf("%" PRId64, port);
	bool on_host = session->terms.network == NETWORK_HOST;

	if (on_host || strlist_contains(&session->terms.host_ports, number)) {
		error_set(error, ERROR_UNSUPPORTED, "port %s of %s is your machine's own, by %s", number, session->name,
			  on_host ? "--net host" : "--host-port");
		return error_hint(error, "'ephrun http %s' shares a port of your machine", number);
	}
	if (port == session->broker_port)
		return error_set(error, ERROR_FORBIDDEN, "port %s of %s is its gateway to models and forges", number,
				 session->name);
	return 0;
}

/* The one that an earlier call like this made, or else a new one. */
static int choose_share(const Session *session, const ShareConfig *config, const Json *params, Share *share,
			Error *error)
{
	_cleanup_(share_list_clear) ShareList shares = { 0 };
	const char *chosen = json_get_string(params, "name");
	_cleanup_free_ char *name = share_name_choose(chosen, error);

	if (!name || records_list(session->sandbox->id, session->id, &shares, error) < 0)
		return -1;
	*share = (Share){
		.session_id = session->id,
		.session_created_ms = session->workspace.created_ms,
		.port = json_get_integer(params, "port"),
		.guessable = chosen != NULL,
		.created_ms = wall_ms(),
	};
	ARRAY_FOREACH(former, &shares) {
		_cleanup_free_ char *former_name = share_name(former);
		_cleanup_free_ char *url = share_config_url(config, chosen ? name : former_name);

		if (former->port == share->port && former->guessable == share->guessable && !former->revoked &&
		    text_equal(former->url, url) && text_equal(former->listen, config->listen)) {
			*share = *former;
			return 1;
		}
	}
	_cleanup_free_ char *url = share_config_url(config, name);
	SET_TEXT(share->url, url);
	SET_TEXT(share->listen, config->listen);
	SET_TEXT(share->sandbox_id, session->sandbox->id);
	SET_TEXT(share->session, session->name);
	memcpy(share->id, random_hex(ID_DIGITS).text, ID_DIGITS);
	return 0;
}

static void warn_of_exposure(Request *request, const Share *share)
{
	caller_warn(&request->caller, "this URL is public: whoever %s it reaches port %" PRId64 " of %s, with no login",
		    share->guessable ? "has or guesses" : "has", share->port, share->session);
	if (!is_encrypted(share))
		caller_warn(&request->caller,
			    "it is not encrypted: anyone on the way can read it and all that it carries");
	if (share->listen[0] != '/' && !text_after(share->listen, "127.") && !text_after(share->listen, "[::1]:"))
		caller_warn(&request->caller, "shares are served at %s, which other machines reach without encryption",
			    share->listen);
}

/* It may have been given its URL by a flag, before the settings had this domain. */
static int check_running_console(Supervisor *supervisor, const ShareConfig *config, Error *error)
{
	_cleanup_json_ Json *server = json_new(JSON_OBJECT);

	serve_describe(supervisor, server);
	return share_config_check_console(config, json_get_string(server, "url") ?: "", error);
}

static int op_share_create(Request *request, Error *error)
{
	_cleanup_(share_config_clear) ShareConfig config = { 0 };
	const Instance *instance = &request->supervisor->instance;
	const Json *params = request->params;
	const Json *ttl = json_get(params, "ttl_ms");
	Share share;
	Error ignored;

	if (share_config_require(instance, &config, error) < 0 ||
	    check_running_console(request->supervisor, &config, error) < 0)
		return -1;
	_cleanup_session_ Session *session =
		session_acquire(request->sandbox, json_get_string(params, "session"), error);
	int renewed = session ? choose_share(session, &config, params, &share, error) : -1;
	if (renewed < 0 || check_port(session, share.port, error) < 0 ||
	    session_terms_add(request, session, &(Terms){ .exposed = 1 }, error) < 0 ||
	    session_start(request, session, error) < 0)
		return -1;
	int64_t ttl_ms = ttl && ttl->type == JSON_INTEGER ? ttl->integer : config.ttl_ms;
	share.expires_ms = ttl_ms ? wall_ms() + ttl_ms : 0;
	share.keep_host = json_get_boolean(params, "keep_host");
	if (records_put(&share, error) < 0)
		return -1;
	if (serving_offer(session, &share, error) < 0) {
		if (!renewed)
			serving_revoke(instance, &share, &ignored);
		return -1;
	}
	note(request, request->sandbox, renewed ? "share.renewed" : "share.created", &share);
	describe(&share, "open", request->result);
	request_tell_once(request, "url", share.url);
	warn_of_exposure(request, &share);
	return 0;
}

static int list_in_reach(const Request *request, ShareList *shares, Error *error)
{
	_cleanup_(share_list_clear) ShareList all = { 0 };
	Error ignored;

	if (records_list(NULL, 0, &all, error) < 0)
		return -1;
	ARRAY_FOREACH(share, &all) {
		_cleanup_(sandbox_unrefp) Sandbox *sandbox =
			registry_find_id(request->supervisor->registry, share->sandbox_id, &ignored);

		if (sandbox && confine_sandbox(request, sandbox, &ignored) == 0)
			*ARRAY_PUSH(shares) = *share;
	}
	return 0;
}

static const char *state_of(const Share *share, Session *session)
{
	if (share->served || !session)
		return share->served ? "open" : "down";
	HOLD(&session->sandbox->lock);
	return session->runtime ? "down" : "stopped";
}

static void set_if_given(Json *object, const char *key, const char *text)
{
	if (text)
		json_set_string(object, key, text);
}

static int op_share_ls(Request *request, Error *error)
{
	_cleanup_(share_config_clear) ShareConfig config = { 0 };
	_cleanup_(share_list_clear) ShareList shares = { 0 };
	Json *items = json_set(request->result, "shares", json_new(JSON_ARRAY));

	/* A supervisor that has just started has yet to take its sessions over. */
	serving_recover(request->supervisor);
	if (list_in_reach(request, &shares, error) < 0)
		return -1;
	ARRAY_FOREACH(share, &shares) {
		_cleanup_(session_unrefp) Session *session = NULL;
		Json *item = json_append(items, json_new(JSON_OBJECT));

		serving_find_session(request->supervisor, share, &session, error);
		describe(share, state_of(share, session), item);
		json_set_string(item, "url", share->url);
	}
	/* A fault in the settings must not hide what is public. */
	if (share_config_load(&request->supervisor->instance, &config, error) < 0) {
		caller_warn(&request->caller, "%s; %s", error->message, error->hint);
		return 0;
	}
	set_if_given(request->result, "domain", config.domain);
	set_if_given(request->result, "relay", config.relay);
	set_if_given(request->result, "relay_directory", config.relay_directory);
	return 0;
}

/* By its id, its name, its host, or a URL on it as a browser shows one. */
static bool is_meant(const Share *share, const char *word)
{
	const char *start = strstr(word, "://") ? strstr(word, "://") + strlen("://") : word;
	_cleanup_free_ char *given = xstrndup(start, strcspn(start, ":/?#"));
	_cleanup_free_ char *host = xstrndup(path_name(share->url), strcspn(path_name(share->url), ":"));
	_cleanup_free_ char *name = share_name(share);

	return strcasecmp(given, share->id) == 0 || strcasecmp(given, name) == 0 || strcasecmp(given, host) == 0;
}

static int check_known(const ShareList *shares, const StringList *words, Error *error)
{
	ARRAY_FOREACH(word, words) {
		bool known = false;

		ARRAY_FOREACH(share, shares)
			known |= is_meant(share, *word);
		/* It is on record for others to read, and a slip of one letter is most of a secret. */
		if (!known) {
			error_set(error, ERROR_NOT_FOUND, "there is no share '%.*s%s'", ID_DIGITS * 2, *word,
				  strlen(*word) > (size_t)ID_DIGITS * 2 ? "..." : "");
			return error_hint(error, "'ephrun share ls' lists them; one that has expired is gone");
		}
	}
	return 0;
}

static int op_share_rm(Request *request, Error *error)
{
	_cleanup_(share_list_clear) ShareList shares = { 0 };
	_cleanup_(strlist_clear) StringList words = { 0 };
	Supervisor *supervisor = request->supervisor;
	Json *ids = json_set(request->result, "ids", json_new(JSON_ARRAY));

	json_get_strings(request->params, "shares", &words);
	if (list_in_reach(request, &shares, error) < 0 || check_known(&shares, &words, error) < 0)
		return -1;
	ARRAY_FOREACH(share, &shares) {
		_cleanup_(session_unrefp) Session *session = NULL;
		bool meant = json_get_boolean(request->params, "all");

		ARRAY_FOREACH(word, &words)
			meant |= is_meant(share, *word);
		if (!meant)
			continue;
		if (serving_revoke(&supervisor->instance, share, error) < 0)
			return error_context(error, "cannot revoke the share %s", share->id);
		json_append(ids, json_new_string(share->id));
		if (serving_find_session(supervisor, share, &session, error) > 0)
			note(request, session->sandbox, "share.revoked", share);
	}
	return 0;
}

const Route share_routes[OPERATION_COUNT] = {
	[OPERATION_SHARE_CREATE] = { op_share_create },
	[OPERATION_SHARE_LS] = { op_share_ls, .needs_no_settings = true },
	[OPERATION_SHARE_RM] = { op_share_rm, .needs_no_settings = true },
};

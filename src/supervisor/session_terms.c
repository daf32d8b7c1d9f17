#include "src/supervisor/session_terms.h"

#include "src/base/text.h"
#include "src/supervisor/command.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/extension.h"

/* A session with nothing but defaults has no row. */
const char terms_schema[] = "CREATE TABLE terms (workspace INTEGER PRIMARY KEY REFERENCES workspaces ON DELETE "
			    "CASCADE, json TEXT NOT NULL);";

int session_terms_save(const Stack *stack, int64_t workspace, const Terms *terms, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);

	terms_to_json(terms, json);
	json_write(&text, json);
	return db_run(stack->db, "INSERT OR REPLACE INTO terms VALUES (?, ?)",
		      DB_VALUES(DB_INT(workspace), DB_TEXT(buffer_text(&text))), error);
}

static int parse_terms(const char *text, Terms *terms, Error *error)
{
	_cleanup_json_ Json *json = json_parse(text, strlen(text), error);

	if (!json)
		return error_context(error, "cannot read a session's terms");
	terms_from_json(json, terms);
	return 0;
}

int session_terms_load(const Stack *stack, int64_t workspace, Terms *terms, Error *error)
{
	_cleanup_(strlist_clear) StringList rows = { 0 };

	if (db_get_strings(stack->db, "SELECT json FROM terms WHERE workspace = ?", DB_VALUES(DB_INT(workspace)), &rows,
			   error) < 0)
		return -1;
	return rows.count == 0 ? 0 : parse_terms(rows.items[0], terms, error);
}

void terms_list_clear(TermsList *list)
{
	ARRAY_FOREACH(terms, list)
		terms_clear(terms);
	free(list->items);
	*list = (TermsList){ 0 };
}

int session_terms_list_open(const Stack *stack, TermsList *list, Error *error)
{
	_cleanup_(strlist_clear) StringList rows = { 0 };

	if (db_get_strings(stack->db,
			   "SELECT coalesce(json, '{}') FROM workspaces LEFT JOIN terms ON workspace = id"
			   " WHERE closed_as = 0 AND name NOT GLOB '" SESSION_HIDDEN "*'",
			   NULL, &rows, error) < 0)
		return -1;
	ARRAY_FOREACH(row, &rows)
		if (parse_terms(*row, ARRAY_PUSH(list), error) < 0)
			return -1;
	return 0;
}

static int hold_to_bounds(const Request *request, Terms *terms, Error *error)
{
	const char *key;

	if (terms_tighten(terms, &request->settings->bounds, &key))
		return 0;
	error_set(error, ERROR_SETTINGS, "this asks for more than '%s' in the project's " PROJECT_SETTINGS " allows",
		  key);
	return error_hint(error, "ask for less, or change that line");
}

static int settle_site(Request *request, Terms *terms, bool may_move, Error *error)
{
	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->site && (*extension)->site(request, terms, may_move, error) < 0)
			return -1;
	return 0;
}

/* Bounds come first so that facilities see the limits which they bring, and last because facilities add terms. */
static int resolve(Request *request, Terms *terms, Error *error)
{
	if (hold_to_bounds(request, terms, error) < 0 || settle_site(request, terms, request->asked, error) < 0)
		return -1;
	/* What a profile or an image adds may call for a higher level. */
	for (Isolation level = terms->isolation;; level = terms->isolation) {
		if (facilities_resolve(request, terms, error) < 0 || hold_to_bounds(request, terms, error) < 0 ||
		    settle_site(request, terms, false, error) < 0)
			return -1;
		if (terms->isolation == level)
			return 0;
	}
}

int session_terms_gather(const Request *request, const Terms *asked, Terms *terms, Error *error)
{
	_cleanup_free_ char *image = request->sandbox ? sandbox_image(request->sandbox) : NULL;
	const char *ignored;

	terms_overlay(terms, &request->settings->terms);
	if (image)
		terms_overlay(terms, &(Terms){ .image = image });
	terms_tighten(terms, &request->settings->bounds, &ignored);
	terms_overlay(terms, asked);
	return hold_to_bounds(request, terms, error);
}

int session_terms_choose(Request *request, const Terms *asked, Terms *terms, Error *error)
{
	if (session_terms_gather(request, asked, terms, error) < 0)
		return -1;
	request->asked = asked;
	int result = resolve(request, terms, error);
	request->asked = NULL;
	return result;
}

int session_stop_if_idle(Session *session, Error *error)
{
	_cleanup_(process_list_clear) ProcessList processes = { 0 };

	if (session->limits.paused) {
		error_set(error, ERROR_BUSY, "that change takes a restart of %s, which is paused", session->name);
		return error_hint(error, "run 'ephrun resume %s' first", session->name);
	}
	if (runtime_list_processes(session->runtime, &processes, error) < 0)
		return -1;
	if (processes.count == 0 && commands_running(session, NULL) == 0) {
		session_stop(session);
		return 0;
	}
	error_set(error, ERROR_BUSY, "that change takes a restart of %s, which has processes running", session->name);
	return error_hint(error, "wait for them or end them with 'ephrun kill %s', and try again", session->name);
}

int session_terms_adopt(Session *session, Terms *terms, Error *error)
{
	if (session_terms_save(session->sandbox->stack, session->id, terms, error) < 0)
		return -1;
	terms_clear(&session->terms);
	session->terms = TAKE(*terms, (Terms){ 0 });
	sandbox_want_tidy(session->sandbox, TIDY_FLUSH);
	return 0;
}

static int refuse_move(const Session *session, Error *error)
{
	error_set(error, ERROR_USAGE, "the session %s was made on %s%s, and stays there", session->name,
		  session->terms.node ? "the node " : "this machine", session->terms.node ?: "");
	return error_hint(error, "leave out --node, or choose another session's name");
}

int session_terms_replace(Request *request, Session *session, const Terms *next, Error *error)
{
	_cleanup_(terms_clear) Terms terms = terms_copy(next);
	_cleanup_enrolment_ Enrolment enrolment = { .terms = &terms, .count = 1, .former = &session->terms };

	terms_keep_sensitivity(&terms, &session->terms);
	if (text_equal(terms.node, "auto"))
		replace_string(&terms.node, xstrdup_or_null(session->terms.node));
	else if (terms.node && elsewhere->is_here(request->supervisor, terms.node))
		replace_string(&terms.node, NULL);
	if (!text_equal(terms.node, session->terms.node))
		return refuse_move(session, error);
	if (resolve(request, &terms, error) < 0)
		return -1;
	if (terms_equal(&terms, &session->terms))
		return 0;
	if (!text_equal(terms.image, session->terms.image) || !text_equal(terms.rootfs, session->terms.rootfs) ||
	    !text_equal(terms.nspawn_file, session->terms.nspawn_file)) {
		error_set(error, ERROR_USAGE, "the session %s was made on another root, which cannot change",
			  session->name);
		return error_hint(error, "leave out --image, -D and --settings, or choose another session's name");
	}
	if (terms.home_user != session->terms.home_user) {
		error_set(error, ERROR_USAGE, "the project's place in the session %s cannot change", session->name);
		return error_hint(error, "leave out --home-user, or choose another session's name");
	}
	if (enrolment_begin(request, &enrolment, error) < 0)
		return -1;
	/* The change may wait for the session's processes. */
	enrolment_let_go(&enrolment);
	session_reap(session);
	int amended = session->runtime ? facilities_amend(session, &terms, error) : 0;
	if (amended < 0 || (amended == AMEND_NEEDS_RESTART && session_stop_if_idle(session, error) < 0))
		return -1;
	if (session_terms_adopt(session, &terms, error) == 0)
		return 0;
	/* It must not go on under terms that it would not come back with. */
	session_stop(session);
	return -1;
}

int session_terms_meet(Request *request, Session *session, const Terms *scored, Error *error)
{
	/* A hidden one has its terms from another's, and one in a mirror from its owner. */
	if (session->terms.isolation == ISOLATION_MICROVM || session_is_hidden(session) || session->sandbox->origin)
		return 0;
	_cleanup_(terms_clear) Terms needed = terms_copy(scored);
	if (settle_site(request, &needed, false, error) < 0)
		return -1;
	if (needed.isolation == session->terms.isolation)
		return 0;
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	next.isolation = needed.isolation;
	if (session_terms_replace(request, session, &next, error) < 0)
		return error_context(error, "%s now needs the isolation level %s", session->name,
				     isolation_name(next.isolation));
	return session_start(request, session, error);
}

int session_terms_add(Request *request, Session *session, const Terms *asked, Error *error)
{
	if (terms_are_empty(asked))
		return 0;
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	terms_overlay(&next, asked);
	/* What a guest wrote must not come to run on the host's kernel. */
	if (session->terms.isolation == ISOLATION_MICROVM && next.isolation != ISOLATION_MICROVM) {
		caller_warn(&request->caller, "%s stays a microvm session: that level is never lowered", session->name);
		next.isolation = ISOLATION_MICROVM;
	}
	/* A caller that says the same --ttl with each command must not undo an extension. */
	if (asked->ttl_ms == session->terms.given_ttl_ms)
		next.ttl_ms = session->terms.ttl_ms;
	else if (asked->ttl_ms > 0)
		next.given_ttl_ms = 0;
	return session_terms_replace(request, session, &next, error);
}

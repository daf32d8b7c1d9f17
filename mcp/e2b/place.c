/* Finding the project that holds a server's sandboxes, and the session that a sandboxId means. */
#include "mcp/e2b/tools.h"

#define LABEL "e2b"
#define EMPTY_PROJECT "e2b"

/* Each takes what those before it take. */
typedef enum Fitness {
	FIT_IF_RUNNING,
	FIT_IF_OPEN,
	FIT_IF_RESUMABLE,
} Fitness;

Json *e2b_make_labels(const char *template, const Json *metadata)
{
	Json *labels = json_new(JSON_OBJECT);
	Json *own = json_set(labels, LABEL, json_new(JSON_OBJECT));

	json_set_string(own, "template", template);
	json_set(own, "metadata", metadata ? json_copy(metadata) : json_new(JSON_OBJECT));
	return labels;
}

const Json *e2b_labels_of(const Json *session)
{
	return json_get(json_get(session, "labels"), LABEL);
}

const Json *e2b_session(const Errand *errand)
{
	return json_get(errand->memo, "session");
}

char *e2b_place_flag(const Errand *errand)
{
	_cleanup_(buffer_clear) Buffer flag = { 0 };
	const char *id = json_get_string(errand->common, "sandbox_id");
	const char *directory = json_get_string(errand->common, "directory");

	buffer_append_text(&flag, id ? "--sandbox " : "-C ");
	text_append_shell_word(&flag, id ? id : directory ? directory : ".");
	return buffer_take(&flag);
}

static void refuse_unknown(Errand *errand)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	Error error;

	text_append_escaped(&shown, errand_string(errand, "sandboxId"));
	error_format(&error, ERROR_NOT_FOUND, "Sandbox \"%.100s\" not found.", buffer_text(&shown));
	error_format_hint(&error, "sandbox_list names this server's sandboxes, and sandbox_create makes one");
	errand_fail(errand, &error);
}

static void refuse_state(Errand *errand, const Json *session)
{
	_cleanup_free_ char *place = e2b_place_flag(errand);
	const char *name = json_get_string(session, "name");
	const char *closed_as = json_get_string(session, "closed_as");
	Error error;

	if (text_equal(json_get_string(session, "state"), "expired")) {
		error_format(&error, ERROR_NOT_FOUND, "Sandbox \"%s\" has expired.", name);
		error_format_hint(&error,
				  "it is past the age that the user allows, who can run 'ephrun %s extend %s TIME'",
				  place, name);
	} else if (!closed_as) {
		error_format(&error, ERROR_BUSY, "Sandbox \"%s\" is paused.", name);
		error_format_hint(&error, "call sandbox_resume first");
	} else if (text_equal(closed_as, "expired")) {
		error_format(&error, ERROR_NOT_FOUND, "Sandbox \"%s\" has expired.", name);
		error_format_hint(&error,
				  "sandbox_resume brings it back with its files, though not its processes or /tmp");
	} else {
		error_format(&error, ERROR_NOT_FOUND, "Sandbox \"%s\" not found. It was %s.", name,
			     text_equal(closed_as, "discarded") ? "killed" : closed_as);
		error_format_hint(&error, "call sandbox_create; or for a time, the user can run 'ephrun %s restore %s'",
				  place, name);
	}
	errand_fail(errand, &error);
}

static bool is_fit(const Errand *errand, const Json *session)
{
	const char *state = json_get_string(session, "state");
	int64_t fitness = json_get_integer(errand->memo, "fitness");

	if (text_equal(state, "closed"))
		return fitness == FIT_IF_RESUMABLE && text_equal(json_get_string(session, "closed_as"), "expired");
	if (text_equal(state, "expired"))
		return fitness == FIT_IF_RESUMABLE;
	return text_equal(state, "open") || fitness >= FIT_IF_OPEN;
}

/* E2B's file service reads a leading "~" as a shell would. */
static void expand_home(Json *arguments)
{
	static const char *const names[] = { "path", "oldPath", "newPath", "repoPath", "cwd" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *path = json_get_string(arguments, names[i]);

		if (!path || path[0] != '~' || (path[1] && path[1] != '/'))
			continue;
		_cleanup_free_ char *whole = xasprintf(E2B_HOME "%s", path + 1);
		json_set_string(arguments, names[i], whole);
	}
}

static void enter_session(Errand *errand, const Json *result)
{
	const Json *session = json_at(json_get(result, "sessions"), 0);

	/* A named project has the user's other sessions too. */
	if (!e2b_labels_of(session)) {
		refuse_unknown(errand);
	} else if (!is_fit(errand, session)) {
		refuse_state(errand, session);
	} else {
		json_set(errand->memo, "session", json_copy(session));
		e2b_copy(errand->common, "session", session, "name");
		e2b_copy(errand->common, "workspace_session_id", session, "name");
		e2b_copy(errand->common, "logins", errand_choices(errand), "logins");
		expand_home(errand->arguments);
		errand_perform(errand);
	}
}

static void enter_project(Errand *errand, const Json *result)
{
	const char *id = errand_string(errand, "sandboxId");
	Error ignored;

	e2b_copy(errand->common, "sandbox_id", result, "sandbox_id");
	if (!id)
		errand_perform(errand);
	else if (catalog_check_name(id, &ignored) < 0)
		refuse_unknown(errand);
	else
		json_set_string(errand_call(errand, OPERATION_SESSION_LIST, enter_session, NULL),
				"workspace_session_id", id);
}

void e2b_find_project(Errand *errand, _unused_ const Json *outcome)
{
	if (json_get(errand->common, "sandbox_id") || json_get(errand_choices(errand), "checkout")) {
		enter_project(errand, NULL);
		return;
	}
	Json *params = errand_call(errand, OPERATION_SANDBOX_CREATE, enter_project, NULL);
	json_set_boolean(params, "empty", true);
	json_set_string(params, "name", EMPTY_PROJECT);
}

static void find_session(Errand *errand, Fitness fitness)
{
	json_set_integer(errand->memo, "fitness", fitness);
	e2b_find_project(errand, NULL);
}

void e2b_find_running(Errand *errand, _unused_ const Json *outcome)
{
	find_session(errand, FIT_IF_RUNNING);
}

void e2b_find_open(Errand *errand, _unused_ const Json *outcome)
{
	find_session(errand, FIT_IF_OPEN);
}

void e2b_find_resumable(Errand *errand, _unused_ const Json *outcome)
{
	find_session(errand, FIT_IF_RESUMABLE);
}

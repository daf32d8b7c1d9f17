/* Making, listing, pausing and ending sandboxes. Their clocks are the supervisor's: see session.renew. */
#include <inttypes.h>

#include "mcp/e2b/tools.h"
#include "src/base/clock.h"

#define DEFAULT_TIMEOUT_MS (5 * MINUTE_MS)
#define TIMEOUT_MAX_MS (3650 * DAY_MS)
#define ID_DIGITS 16
#define PAUSED_TOLD_MAX 50
#define NO_NETWORK_BY_SETTINGS "It has no internet. The user can give that in ephrun's settings."
#define NO_NETWORK_BY_FLAGS                                                                                       \
	"It has no internet. The user can give that by adding '--net open', or '--allow HOST', to this server's " \
	"command line."
#define NO_LOGIN                                                                                                  \
	"not configured (for private repositories, the user can start this server with --repository OWNER/NAME, " \
	"or with --env GITHUB_TOKEN)"

static int64_t timeout_of(const Errand *errand)
{
	int64_t given = json_get_integer(errand->arguments, "timeoutMs");

	return given > 0 ? given : DEFAULT_TIMEOUT_MS;
}

static void add_expiry(Json *object, const Json *from)
{
	if (json_get_integer(from, "stops_ms") > 0)
		e2b_set_time(object, "expiresAt", json_get_integer(from, "stops_ms"));
}

static Json *describe(const Json *session)
{
	Json *info = json_new(JSON_OBJECT);

	e2b_copy(info, "sandboxId", session, "name");
	e2b_copy(info, "templateId", e2b_labels_of(session), "template");
	e2b_set_time(info, "createdAt", json_get_integer(session, "created_ms"));
	e2b_copy(info, "metadata", e2b_labels_of(session), "metadata");
	json_set_string(info, "state", text_equal(json_get_string(session, "state"), "paused") ? "paused" : "running");
	add_expiry(info, session);
	e2b_copy(info, "network", session, "network");
	return info;
}

static void tell_created(Errand *errand, const Json *result)
{
	Json *answer = e2b_message("Sandbox created successfully");
	_cleanup_json_ Json *info = describe(json_at(json_get(result, "sessions"), 0));

	json_set_all(answer, info);
	json_set_string(answer, "gitAuth",
			e2b_has_login(errand)	? "configured"
			: e2b_has_flags(errand) ? NO_LOGIN
						: "not configured");
	if (text_ends_with(json_get_string(info, "network") ?: "", " only"))
		json_set_string(answer, "hint", e2b_has_flags(errand) ? NO_NETWORK_BY_FLAGS : NO_NETWORK_BY_SETTINGS);
	errand_answer(errand, answer, false);
}

static void describe_created(Errand *errand, const Json *result)
{
	e2b_copy(errand_call(errand, OPERATION_SESSION_LIST, tell_created, NULL), "workspace_session_id", result,
		 "workspace_session_id");
}

/* An image's own settings can bring mounts and network, so a model chooses only among those that the user offers. */
static const char *find_image(const Errand *errand, const char *template, Error *error)
{
	_cleanup_(buffer_clear) Buffer offered = { 0 };

	JSON_FOREACH(item, json_get(errand_choices(errand), "templates")) {
		const char *rest = text_after(item->string, template);

		if (rest && (!*rest || *rest == '='))
			return *rest ? rest + 1 : item->string;
		buffer_printf(&offered, ", %.*s", (int)strcspn(item->string, "="), item->string);
	}
	if (text_equal(template, E2B_BASE_TEMPLATE))
		return E2B_BASE_TEMPLATE;
	error_format(error, ERROR_NOT_FOUND, "this server has no template '%.100s'", template);
	error_format_hint(error,
			  "choose from " E2B_BASE_TEMPLATE "%.400s; the user can offer more with '--template ID=IMAGE'",
			  buffer_text(&offered));
	return NULL;
}

static void create(Errand *errand, _unused_ const Json *outcome)
{
	const char *template = errand_string(errand, "templateId") ?: E2B_BASE_TEMPLATE;
	_cleanup_free_ char *name = xasprintf("sbx-%s", random_hex(ID_DIGITS).text);
	Error error;
	const char *image = find_image(errand, template, &error);

	if (!image) {
		errand_fail(errand, &error);
		return;
	}
	Json *params = errand_call(errand, OPERATION_SESSION_CREATE, describe_created, NULL);

	if (!text_equal(image, E2B_BASE_TEMPLATE)) {
		Json *terms = json_set(params, "granted_terms", json_new(JSON_OBJECT));

		json_set_all(terms, json_get(errand->common, "granted_terms"));
		json_free(json_detach(terms, "rootfs"));
		json_free(json_detach(terms, "nspawn_file"));
		json_set_string(terms, "image", image);
	}
	json_set_string(params, "name", name);
	json_set_boolean(params, "home_user", true);
	json_set_integer(params, "lifetime_ms", timeout_of(errand));
	json_set(params, "labels", e2b_make_labels(template, json_get(errand->arguments, "metadata")));
}

static void tell_list(Errand *errand, const Json *result)
{
	_cleanup_(buffer_clear) Buffer paused = { 0 };
	Json *running = json_new(JSON_ARRAY);
	size_t count = 0;

	JSON_FOREACH(session, json_get(result, "sessions")) {
		if (!e2b_labels_of(session) || text_equal(json_get_string(session, "state"), "expired"))
			continue;
		if (text_equal(json_get_string(session, "state"), "open"))
			json_append(running, describe(session));
		else if (count++ < PAUSED_TOLD_MAX)
			buffer_printf(&paused, "%s%s", paused.size > 0 ? ", " : "", json_get_string(session, "name"));
	}
	/* The package lists none that is paused, but their ids must not get lost. */
	if (count > 0)
		errand_warn(errand, "%zu more %s paused, until sandbox_resume or sandbox_kill: %s%s", count,
			    count == 1 ? "is" : "are", paused.data, count > PAUSED_TOLD_MAX ? ", ..." : "");
	e2b_answer_list(errand, "sandboxes", running, "No active sandboxes. Create one with sandbox_create.");
}

static void tell_info(Errand *errand, _unused_ const Json *outcome)
{
	errand_answer(errand, describe(e2b_session(errand)), false);
}

static void discard(Errand *errand, _unused_ const Json *outcome)
{
	json_append(json_set(errand_call_as_mapped(errand), "sessions", json_new(JSON_ARRAY)),
		    json_new_string(errand_string(errand, "sandboxId")));
}

/* One that has expired is kept without limit, and from here on only as long as any that was killed. */
static void kill_sandbox(Errand *errand, _unused_ const Json *outcome)
{
	if (json_get(e2b_session(errand), "closed_as"))
		errand_call(errand, OPERATION_RESTORE, discard, NULL);
	else
		discard(errand, NULL);
}

static void tell_killed(Errand *errand, _unused_ const Json *result)
{
	errand_say(errand, "Sandbox \"%s\" terminated successfully.", errand_string(errand, "sandboxId"));
}

static void keep_alive(Errand *errand, _unused_ const Json *outcome)
{
	json_set_integer(errand_call_as_mapped(errand), "lifetime_ms",
			 MAX(json_get_integer(errand->arguments, "timeoutMs"), 1));
}

static void tell_kept_alive(Errand *errand, const Json *result)
{
	int64_t asked_ms = json_get_integer(errand->arguments, "timeoutMs");
	int64_t left_ms = MAX(json_get_integer(result, "stops_ms") - wall_ms(), 0);

	/* It gets less than was asked only with a warning. */
	errand_say(errand, "Sandbox \"%s\" timeout extended by %" PRId64 "s.", errand_string(errand, "sandboxId"),
		   ((errand->warnings.count > 0 ? MIN(asked_ms, left_ms) : asked_ms) + SECOND_MS / 2) / SECOND_MS);
}

static void tell_paused(Errand *errand, const Json *result)
{
	Json *answer = e2b_message("Sandbox paused successfully");

	e2b_copy(answer, "sandboxId", errand->arguments, "sandboxId");
	add_expiry(answer, result);
	json_set_string(answer, "hint", "Keep this sandboxId: sandbox_resume takes it, also in a later conversation.");
	errand_answer(errand, answer, false);
}

static void renew(Errand *errand, _unused_ const Json *outcome)
{
	json_set_integer(errand_call_as_mapped(errand), "lifetime_ms", timeout_of(errand));
}

static void resume(Errand *errand, _unused_ const Json *outcome)
{
	if (!json_get(e2b_session(errand), "closed_as")) {
		renew(errand, NULL);
		return;
	}
	errand_warn(errand,
		    "it had expired: its processes have ended and /tmp is empty, but its other files were kept");
	errand_call(errand, OPERATION_RESTORE, renew, NULL);
}

static void tell_resumed(Errand *errand, const Json *result)
{
	Json *answer = e2b_message("Sandbox resumed successfully");

	e2b_copy(answer, "sandboxId", errand->arguments, "sandboxId");
	json_set_string(answer, "gitAuth", e2b_has_login(errand) ? "configured" : "not configured");
	add_expiry(answer, result);
	errand_answer(errand, answer, false);
}

/* clang-format off */

#define TIMEOUT(...) { "timeoutMs", VALUE_DURATION, .maximum = TIMEOUT_MAX_MS, __VA_ARGS__ }

const MappedTool e2b_lifecycle_tools[] = {
	{
		"sandbox_create",
		"Make an isolated Linux sandbox on the user's machine, and get the sandboxId that the other tools need. It "
		"expires after timeoutMs, unless it is kept alive or paused.",
		ARGUMENTS(
			{ "templateId", VALUE_STRING, .help = "Default \"base\". Any other must be one that the user offers." },
			TIMEOUT(.help = "Milliseconds until it expires. Default 300000."),
			{ "metadata", VALUE_OBJECT, .help = "Labels, which sandbox_list and sandbox_info give back." }),
		.prepare = e2b_find_project, .perform = create,
	},
	{
		"sandbox_list", "List the running sandboxes. A warning names those that are paused.",
		.read_only = true, .prepare = e2b_find_project, .operation = OPERATION_SESSION_LIST, .tell = tell_list,
	},
	{
		"sandbox_info", "A sandbox's template, metadata, state and network, and when it was made and expires.",
		ARGUMENTS(SANDBOX_ID),
		.read_only = true, .prepare = e2b_find_open, .perform = tell_info,
	},
	{
		"sandbox_kill", "End a sandbox and its processes. Only the user can get its files back, and only for a time.",
		ARGUMENTS(SANDBOX_ID),
		.destructive = true, .prepare = e2b_find_resumable, .perform = kill_sandbox, .operation = OPERATION_DISCARD,
		.tell = tell_killed,
	},
	{
		"sandbox_keep_alive", "Set when a running sandbox expires, counted from now. That can also be sooner than before.",
		ARGUMENTS(SANDBOX_ID, TIMEOUT(.required = true, .help = "Milliseconds from now.")),
		.prepare = e2b_find_running, .perform = keep_alive, .operation = OPERATION_SESSION_RENEW, .tell = tell_kept_alive,
	},
	{
		"sandbox_pause", "Hold a sandbox's processes still and stop its timeout, until sandbox_resume.",
		ARGUMENTS(SANDBOX_ID),
		.prepare = e2b_find_open, .operation = OPERATION_SESSION_SUSPEND, .tell = tell_paused,
	},
	{
		"sandbox_resume", "Let a paused sandbox go on, or bring back the files of one that has expired, with a new timeout.",
		ARGUMENTS(SANDBOX_ID, TIMEOUT(.help = "Milliseconds until it expires. Default 300000.")),
		.prepare = e2b_find_resumable, .perform = resume, .operation = OPERATION_SESSION_RENEW, .tell = tell_resumed,
	},
	END,
};

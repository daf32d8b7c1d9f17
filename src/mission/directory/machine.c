#include "src/mission/directory/machine.h"

#include "runtime/nspawn.h"
#include "src/base/path.h"
#include "src/supervisor/binds.h"

/* What systemd has no key for goes in a comment. */
static void add_heading(const Mission *mission, const Terms *terms, Buffer *text)
{
	static const char *const told_by_keys[] = { "root_settings", "binds", "read_only_binds", "agent_grants" };
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);

	terms_to_json(terms, json);
	for (size_t i = 0; i < ARRAY_SIZE(told_by_keys); i++)
		json_free(json_detach(json, told_by_keys[i]));
	if (json_get_string(mission->order, "model"))
		json_set_string(json, "model", json_get_string(mission->order, "model"));
	buffer_append_text(text, "# Written by ephrun, which does not read it back.\n");
	JSON_FOREACH(member, json) {
		buffer_printf(text, "# %s: ", member->key);
		json_write(text, member);
		buffer_append_char(text, '\n');
	}
}

static void add_bind(const char *source, const char *target, bool read_only, Buffer *text)
{
	_cleanup_free_ char *from = path_escape_colons(source);
	_cleanup_free_ char *to = path_escape_colons(target);

	if (!strchr(from, '\n') && !strchr(to, '\n'))
		buffer_printf(text, "Bind%s=%s:%s:rbind\n", read_only ? "ReadOnly" : "", from, to);
}

static int add_binds(const Request *request, const Session *session, Buffer *text, Error *error)
{
	_cleanup_(bind_list_clear) BindList binds = { 0 };

	if (binds_parse(&session->terms, NULL, &binds, error) < 0)
		return -1;
	add_bind(session->kept_home, launch_home(request), false, text);
	ARRAY_FOREACH(bind, &binds)
		add_bind(bind->source, bind->target ?: bind->source, bind->read_only, text);
	return 0;
}

/* An exported tree's files belong to whoever made it, so only root is sure to be able to work on them. */
static void run_as_root(const Session *session, Nspawn *settings)
{
	replace_string(&settings->user, NULL);
	strlist_add(&settings->environment, "GIT_CONFIG_COUNT=1");
	strlist_add(&settings->environment, "GIT_CONFIG_KEY_0=safe.directory");
	strlist_take(&settings->environment, xasprintf("GIT_CONFIG_VALUE_0=%s", session->sandbox->path));
}

int machine_describe(const Request *request, const Mission *mission, const Session *session, MachineForm form,
		     Buffer *text, Error *error)
{
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };
	_cleanup_(buffer_clear) Buffer stored = { 0 };
	const char *directory = request_directory(request);

	buffer_append_text(&stored, session->terms.root_settings ?: "");
	if (nspawn_read("the session's terms", &stored, true, &settings, error) < 0)
		return -1;
	/* It is stored with a group, which systemd does not take. */
	if (settings.user)
		settings.user[strcspn(settings.user, ":")] = '\0';
	strlist_take(&settings.environment, xasprintf("HOME=%s", launch_home(request)));
	strlist_take(&settings.environment, xasprintf("EPHRUN_MISSION=%s", mission->id));
	replace_string(&settings.working_directory, strchr(directory, '\n') ? NULL : xstrdup(directory));
	if (form == MACHINE_EXPORTED)
		run_as_root(session, &settings);

	/* That ends within [Network], which has the ports. */
	_cleanup_free_ char *keys = nspawn_format(&settings);
	add_heading(mission, &session->terms, text);
	buffer_printf(text, "%sPrivate=%s\n", keys, session->terms.network == NETWORK_HOST ? "no" : "yes");
	if (form == MACHINE_EXPORTED)
		return 0;
	buffer_append_text(text, "[Files]\n");
	return add_binds(request, session, text, error);
}

/* A session's isolation level, and what of the host is bound into it. */
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/binds.h"
#include "src/supervisor/facility.h"

static bool is_strict(const Terms *terms)
{
	return terms->isolation >= ISOLATION_STRICT;
}

static bool has_binds(const Terms *terms)
{
	return terms->binds.count > 0 || terms->read_only_binds.count > 0;
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	if (is_strict(terms) && terms->network == NETWORK_HOST) {
		error_format(error, ERROR_USAGE,
			     "a strict session cannot share the host's network, with its local services and sockets");
		return error_hint(error, "use --net open, and --host-port for a service of the host's");
	}
	return has_binds(terms) ? binds_resolve(request, terms, error) : 0;
}

static int plan(const Site *site, Blueprint *blueprint, Error *error)
{
	_cleanup_(bind_list_clear) BindList binds = { 0 };
	const Terms *terms = &site->launch->terms;

	blueprint->spec.strict = is_strict(terms);
	if (!has_binds(terms))
		return 0;
	if (binds_parse(terms, NULL, &binds, error) < 0)
		return -1;
	ARRAY_FOREACH(bind, &binds) {
		/* Again, since the socket or the settings may have moved. */
		if (bind_check(site->sandbox, bind, error) < 0)
			return -1;
		blueprint_bind(blueprint, bind->source, bind->target, bind->read_only);
		blueprint->binds.items[blueprint->binds.count - 1].granted = true;
	}
	/* Only a directory that exists can be covered. One that we cannot make is unlikely to appear. */
	const char *settings =
		blueprint_keep(blueprint, path_parent(site->sandbox->supervisor->instance.settings_path));
	make_directories(AT_FDCWD, settings, 0700);
	blueprint->spec.settings_directory = settings;
	return 0;
}

static bool same_binds(const StringList *a, const StringList *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = text_equal(a->items[i], b->items[i]);
	return same;
}

static int amend(Session *session, const Terms *next, _unused_ Error *error)
{
	const Terms *now = &session->terms;
	bool same = is_strict(now) == is_strict(next) && same_binds(&now->binds, &next->binds) &&
		    same_binds(&now->read_only_binds, &next->read_only_binds);

	return same ? 0 : AMEND_NEEDS_RESTART;
}

static void describe(Session *session, Json *item)
{
	_cleanup_(bind_list_clear) BindList binds = { 0 };
	Error ignored;

	json_set_string(item, "isolation", isolation_name(session->terms.isolation));
	Json *list = json_set(item, "binds", json_new(JSON_ARRAY));
	binds_parse(&session->terms, NULL, &binds, &ignored);
	ARRAY_FOREACH(bind, &binds) {
		Json *entry = json_append(list, json_new(JSON_OBJECT));

		json_set_string(entry, "source", bind->source);
		json_set_string(entry, "target", bind->target);
		json_set_boolean(entry, "read_only", bind->read_only);
	}
}

const Facility isolation_facility = { .resolve = resolve, .plan = plan, .amend = amend, .describe = describe };

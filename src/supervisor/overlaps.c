#include "src/supervisor/overlaps.h"

#include "overlay/history.h"
#include "overlay/overlap.h"
#include "src/base/clock.h"
#include "src/supervisor/access/tenancy.h"
#include "src/supervisor/command.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/render.h"

/* How old a brief answer lets the paths of a session be, while a command runs there. */
#define RUNNING_AGE_MS SECOND_MS
#define TOLD_MAX 1000
#define EVENTS_AT_ONCE_MAX 10

static const struct {
	size_t rivals; /* sessions that are compared line by line */
	size_t items;
} limits[] = {
	[OVERLAPS_BRIEF] = { 4, 8 },
	[OVERLAPS_FULL] = { 32, 200 },
};

typedef struct Survey {
	Sandbox *sandbox;
	OverlapDetail detail;
	Settings *settings;
	SessionList sessions; /* whose work can be published */
	Revision revision;
	LayerList head;
} Survey;

void tracks_clear(Tracks *tracks)
{
	strlist_clear(&tracks->paths);
	strlist_clear(&tracks->told);
}

static void survey_clear(Survey *survey)
{
	settings_unref(survey->settings);
	session_list_clear(&survey->sessions);
}

/* A home or a box with no project in it is a machine of its own. Comparing such would walk each, for nothing. */
static bool stands_apart(const Session *session)
{
	const Sandbox *sandbox = session->sandbox;

	return session->ephemeral ||
	       (!sandbox->has_checkout && (session->home_user || text_equal(sandbox->name, SANDBOX_OF_BOXES)));
}

static Survey survey_begin(Sandbox *sandbox, OverlapDetail detail)
{
	Survey survey = { .sandbox = sandbox, .detail = detail };
	Error ignored;

	session_list(sandbox, &survey.sessions);
	for (size_t i = survey.sessions.count; i-- > 0;) {
		if (stands_apart(survey.sessions.items[i])) {
			session_unref(survey.sessions.items[i]);
			memmove(survey.sessions.items + i, survey.sessions.items + i + 1,
				(--survey.sessions.count - i) * sizeof(Session *));
		}
	}
	if (survey.sessions.count > 0)
		stack_read_head(sandbox->stack, &survey.revision, &survey.head, &ignored);
	HOLD(&sandbox->settings_lock);
	survey.settings = sandbox->settings ? settings_ref(sandbox->settings) : NULL;
	return survey;
}

static bool take_footprint(const Survey *survey, Session *session, Footprint *footprint)
{
	static const Policy none = { .global_ignores = "" };
	Tracks *tracks = &session->tracks;
	Error ignored;

	/* First, so that a use which ends meanwhile is not missed. */
	tracks->fresh = true;
	bool taken =
		footprint_take_if_any(survey->sandbox->stack, session->id,
				      survey->settings ? &survey->settings->policy : &none, footprint, &ignored) > 0;
	HOLD(&survey->sandbox->lock);
	strlist_clear(&tracks->paths);
	strlist_add_all(&tracks->paths, &footprint->paths);
	tracks->taken_ms = monotonic_ms();
	return taken;
}

static bool is_out_of_date(const Survey *survey, Session *session)
{
	pthread_mutex_lock(&survey->sandbox->lock);
	size_t commands = session->commands.count;
	/* Without a command, something may still be running in the background. */
	bool may_write = survey->detail == OVERLAPS_FULL ? session->runtime != NULL : commands > 0;
	bool aged = survey->detail == OVERLAPS_FULL || monotonic_ms() - session->tracks.taken_ms > RUNNING_AGE_MS;
	pthread_mutex_unlock(&survey->sandbox->lock);

	return !session->tracks.fresh || (may_write && aged) ||
	       (commands > 0 && commands_running(session, NULL) < commands);
}

static bool crosses(Session *session, const StringList *paths)
{
	HOLD(&session->sandbox->lock);

	ARRAY_FOREACH(path, &session->tracks.paths)
		if (strlist_has_path(paths, *path))
			return true;
	return false;
}

static Json *add_item(Json *items, const Overlap *overlap, const char *with)
{
	Json *item = json_append(items, json_new(JSON_OBJECT));

	json_set_string(item, "path", overlap->path);
	json_set_string(item, "with", with);
	json_set_boolean(item, "collides", overlap->collides);
	if (overlap->conflict.hunks.count > 0)
		json_set(item, "hunks", render_hunks(&overlap->conflict));
	return item;
}

static void compare_with_head(const Survey *survey, Footprint *own, Json *items)
{
	_cleanup_(overlap_list_clear) OverlapList overlaps = { 0 };
	const Stack *stack = survey->sandbox->stack;
	Error ignored;

	if (own->workspace.base_revision >= survey->revision ||
	    overlap_with_head(stack, own, survey->revision, &survey->head, &overlaps, &ignored) < 0)
		return;
	ARRAY_FOREACH(overlap, &overlaps) {
		Json *item = add_item(items, overlap, "head");
		Author author = { 0 };

		if (json_count(items) <= limits[OVERLAPS_FULL].items)
			history_find_author(stack, overlap->path, own->workspace.base_revision, survey->revision, false,
					    &author, &ignored);
		if (author.revision)
			json_set_integer(item, "revision", author.revision);
		if (*author.session)
			json_set_string(item, "session", author.session);
	}
}

static void compare_with_sessions(const Survey *survey, const Session *session, Footprint *own, Json *items)
{
	size_t rivals = 0;
	Error ignored;

	ARRAY_FOREACH(other, &survey->sessions) {
		_cleanup_(footprint_clear) Footprint theirs = { 0 };
		_cleanup_(overlap_list_clear) OverlapList overlaps = { 0 };

		if (*other == session || (!is_out_of_date(survey, *other) && !crosses(*other, &own->paths)) ||
		    !take_footprint(survey, *other, &theirs) ||
		    overlap_with_session(survey->sandbox->stack, own, &theirs, &overlaps, &ignored) < 0)
			continue;
		ARRAY_FOREACH(overlap, &overlaps)
			json_set_string(add_item(items, overlap, "session"), "session", (*other)->name);
		if (overlaps.count > 0 && ++rivals == limits[survey->detail].rivals)
			break;
	}
}

/* True the first time. */
static bool remember(Session *session, const char *news)
{
	HOLD(&session->sandbox->lock);
	StringList *told = &session->tracks.told;

	if (told->count >= TOLD_MAX || strlist_contains(told, news))
		return false;
	strlist_add(told, news);
	return true;
}

static void note_news(Session *session, const Json *items)
{
	for (size_t i = 0; i < MIN(json_count(items), EVENTS_AT_ONCE_MAX); i++) {
		const Json *item = json_at(items, i);
		bool with_head = text_equal(json_get_string(item, "with"), "head");
		bool collides = json_get_boolean(item, "collides");
		_cleanup_free_ char *news = xasprintf("%s %s %s", json_get_string(item, "path"),
						      collides ? "collides with" : "was also changed by",
						      with_head ? "head" : json_get_string(item, "session"));

		if (remember(session, news))
			journal_note(session->sandbox, &(Event){ .name = "overlap",
								 .session = session->name,
								 .revision = json_get_integer(item, "revision"),
								 .code = collides ? "conflict" : NULL,
								 .detail = news });
	}
}

static bool is_alone_on_head(const Survey *survey, const Session *session)
{
	Workspace workspace;
	Error ignored;

	return survey->sessions.count < 2 &&
	       (workspace_load(survey->sandbox->stack, session->id, &workspace, &ignored) <= 0 ||
		workspace.base_revision >= survey->revision);
}

static Json *find_overlaps(const Survey *survey, Session *session)
{
	_cleanup_(footprint_clear) Footprint own = { 0 };
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	Json *items = json_new(JSON_ARRAY);

	if (stands_apart(session) || is_alone_on_head(survey, session) || !take_footprint(survey, session, &own) ||
	    own.paths.count == 0)
		return items;
	compare_with_head(survey, &own, found);
	compare_with_sessions(survey, session, &own, found);
	for (int collides = 1; collides >= 0; collides--)
		JSON_FOREACH(item, found)
			if (json_get_boolean(item, "collides") == collides &&
			    json_count(items) < limits[survey->detail].items)
				json_append(items, json_copy(item));
	note_news(session, items);
	return items;
}

void overlaps_tell(Session *session, OverlapDetail detail, Json *object)
{
	_cleanup_(survey_clear) Survey survey = survey_begin(session->sandbox, detail);
	_cleanup_json_ Json *items = find_overlaps(&survey, session);

	if (detail == OVERLAPS_FULL || json_count(items) > 0)
		json_set(object, "overlaps", TAKE_POINTER(items));
}

/* The paths that head has changed since a revision. Most sessions were last swept at the same one. */
typedef struct HeadChanges {
	Revision after;
	StringList paths; /* sorted */
} HeadChanges;

static void head_changes_clear(HeadChanges *changes)
{
	strlist_clear(&changes->paths);
}

/* A directory counts, since head may have renamed it. */
static bool head_has_crossed(const Survey *survey, Session *session, Revision after, HeadChanges *changes)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Error ignored;

	pthread_mutex_lock(&survey->sandbox->lock);
	strlist_add_all(&paths, &session->tracks.paths);
	pthread_mutex_unlock(&survey->sandbox->lock);
	if (paths.count == 0)
		return false;
	if (changes->paths.count == 0 || changes->after != after) {
		strlist_clear(&changes->paths);
		changes->after = after;
		history_list_paths(survey->sandbox->stack, after, survey->revision, &changes->paths, &ignored);
		strlist_sort_paths(&changes->paths);
	}
	strlist_add_ancestors(&paths);
	ARRAY_FOREACH(path, &paths)
		if (strlist_has_path(&changes->paths, *path))
			return true;
	return false;
}

static bool claim_sweep(const Survey *survey, Session *session, HeadChanges *changes)
{
	/* A command that has ended is not yet a use that has ended. */
	bool used = is_out_of_date(survey, session);
	Tracks *tracks = &session->tracks;

	pthread_mutex_lock(&survey->sandbox->lock);
	bool swept = atomic_exchange(&tracks->swept, true);
	Revision after = TAKE(tracks->swept_revision, survey->revision);
	pthread_mutex_unlock(&survey->sandbox->lock);
	return used || !swept || (after != survey->revision && head_has_crossed(survey, session, after, changes));
}

void overlaps_sweep(Sandbox *sandbox)
{
	_cleanup_(survey_clear) Survey survey = survey_begin(sandbox, OVERLAPS_BRIEF);
	_cleanup_(head_changes_clear) HeadChanges changes = { 0 };

	ARRAY_FOREACH(session, &survey.sessions)
		if (claim_sweep(&survey, *session, &changes))
			json_free(find_overlaps(&survey, *session));
}

#include "src/supervisor/agent/ties.h"

#include "runtime/runtime.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/agent/furnish.h"

#define NOTE "agent.json"
#define NOTE_MAX (4 * MIB)

static void drop_logins(Ties *ties)
{
	ARRAY_FOREACH(login, &ties->logins)
		login_clear(login);
	free(ties->logins.items);
}

void ties_free(Ties *ties)
{
	drop_logins(ties);
	ARRAY_FOREACH(transcripts, &ties->transcripts)
		transcripts_clear(transcripts);
	free(ties->transcripts.items);
	close_fd(&ties->directory);
	close_fd(&ties->home);
	free(ties->project);
	free(ties);
}

static Json *add_place(Json *array, const Place *place)
{
	Json *item = json_append(array, json_new(JSON_OBJECT));

	json_set_string(item, "host", place->host);
	json_set_string(item, "inside", place->inside);
	return item;
}

static bool read_place(const Json *item, Place *place)
{
	const char *host = json_get_string(item, "host");
	const char *inside = json_get_string(item, "inside");

	*place = (Place){ xstrdup_or_null(host), xstrdup_or_null(inside) };
	return host && *host == '/' && inside;
}

static int save(Ties *ties, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_json_ Json *note = json_new(JSON_OBJECT);
	Json *logins = json_set(note, "logins", json_new(JSON_ARRAY));
	Json *all = json_set(note, "transcripts", json_new(JSON_ARRAY));

	ARRAY_FOREACH(login, &ties->logins) {
		Json *item = add_place(logins, &login->place);
		json_set(item, "members", json_new_strings(&login->members));
		json_set_all(json_set(item, "agreed", json_new(JSON_OBJECT)), login->agreed);
	}
	ARRAY_FOREACH(transcripts, &ties->transcripts) {
		Json *item = add_place(all, &transcripts->root);
		json_set_string(item, "pattern", transcripts->pattern);
		json_set_string(item, "owner", transcripts->owner);
		json_set_integer(item, "since_ms", transcripts->since_ms);
	}
	json_write(&text, note);
	uint64_t digest = hash_text(HASH_START, text.data);
	if (digest != ties->noted &&
	    place_write(ties->directory, NOTE, &(Writing){ .content = &text, .mode = 0600, .durable = true }) < 0)
		return error_errno(error, "cannot note the agent's files in the session's directory");
	ties->noted = digest;
	return 0;
}

static int read_note(Ties *ties, const Buffer *text, Error *error)
{
	_cleanup_json_ Json *note = json_parse(text->data, text->size, error);
	bool sound = note != NULL;

	JSON_FOREACH(item, json_get(note, "logins")) {
		Login *login = ARRAY_PUSH(&ties->logins);
		sound &= read_place(item, &login->place);
		json_get_strings(item, "members", &login->members);
		login->agreed = json_new(JSON_OBJECT);
		json_set_all(login->agreed, json_get(item, "agreed"));
	}
	JSON_FOREACH(item, json_get(note, "transcripts")) {
		Transcripts *transcripts = ARRAY_PUSH(&ties->transcripts);
		transcripts->pattern = xstrdup_or_null(json_get_string(item, "pattern"));
		transcripts->owner = xstrdup_or_null(json_get_string(item, "owner"));
		transcripts->since_ms = json_get_integer(item, "since_ms");
		sound &= read_place(item, &transcripts->root) && transcripts->pattern;
	}
	ties->noted = hash_text(HASH_START, buffer_text(text));
	return sound ? 0 : error_set(error, ERROR_FAILED, "the session's " NOTE " is damaged");
}

Ties *ties_load(const char *directory, const char *kept_home, const char *project, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_(ties_freep) Ties *ties = xcalloc(1, sizeof(Ties));

	ties->project = xstrdup(project);
	ties->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	ties->home = kept_home ? open(kept_home, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
	if (ties->home < 0 && ties->directory >= 0)
		ties->home = open_beneath(ties->directory, RUNTIME_HOME, O_PATH | O_DIRECTORY, 0);
	if (ties->home < 0 || (read_file(ties->directory, NOTE, NOTE_MAX, &text) < 0 && errno != ENOENT)) {
		error_errno(error, "cannot open the agent's files in %s", directory);
		return NULL;
	}
	return text.size > 0 && read_note(ties, &text, error) < 0 ? NULL : TAKE_POINTER(ties);
}

static void exchange_logins(Ties *ties, bool restores, StringList *warnings)
{
	Error error;

	ARRAY_FOREACH(login, &ties->logins)
		if (login_exchange(login, ties->home, restores, &error) < 0)
			strlist_take(warnings, xasprintf("the login in %s is not kept in step: %s", login->place.host,
							 error.message));
}

void ties_exchange_logins(Ties *ties, StringList *warnings)
{
	Error error;

	exchange_logins(ties, false, warnings);
	if (ties->logins.count > 0 && save(ties, &error) < 0)
		strlist_add(warnings, error.message);
}

void ties_collect(Ties *ties, StringList *warnings)
{
	Error error;

	ties_exchange_logins(ties, warnings);
	ARRAY_FOREACH(transcripts, &ties->transcripts)
		if (transcripts_collect(transcripts, ties->project, ties->home, &error) < 0)
			strlist_take(warnings, xasprintf("a transcript stays in the session: %s", error.message));
}

static Login *find_login(const Ties *ties, const char *inside)
{
	ARRAY_FOREACH(login, &ties->logins)
		if (text_equal(login->place.inside, inside))
			return login;
	return NULL;
}

static void remove_inside(const Ties *ties, const char *path)
{
	_cleanup_close_ int parent = open_parent_beneath(ties->home, path);

	if (parent >= 0)
		unlinkat(parent, path_name(path), 0);
}

/* Where a variable has chosen another file of the host than before, one account's login must not reach the other's. */
static void tie_logins(Ties *ties, const Bearings *bearings)
{
	Ties former = { .logins = TAKE_STRUCT(ties->logins) };

	ARRAY_FOREACH(line, &bearings->profile->lines[PROFILE_LOGIN]) {
		_cleanup_(place_clear) Place place = place_find(bearings, line->items[0]);
		Login *login = find_login(ties, place.inside);
		Login *before = find_login(&former, place.inside);

		if (!login) {
			login = ARRAY_PUSH(&ties->logins);
			login->place = TAKE_STRUCT(place);
			if (before && text_equal(before->place.host, login->place.host))
				login->agreed = TAKE_POINTER(before->agreed);
			else if (before)
				remove_inside(ties, login->place.inside);
		}
		strlist_add(&login->members, ":");
		for (size_t i = 1; i < line->count; i++)
			strlist_add(&login->members, line->items[i]);
	}
	drop_logins(&former);
}

/* Those of earlier starts stay tied, since an agent may still run in another directory. */
static const Transcripts *tie_transcripts(Ties *ties, const Bearings *bearings, const StringList *line)
{
	_cleanup_(transcripts_clear) Transcripts found = transcripts_find(bearings, line);

	ARRAY_FOREACH(tied, &ties->transcripts) {
		if (text_equal(tied->root.inside, found.root.inside) && text_equal(tied->pattern, found.pattern)) {
			if (text_equal(tied->root.host, found.root.host))
				found.since_ms = tied->since_ms;
			transcripts_clear(tied);
			*tied = TAKE_STRUCT(found);
			return tied;
		}
	}
	Transcripts *added = ARRAY_PUSH(&ties->transcripts);
	*added = TAKE_STRUCT(found);
	return added;
}

int ties_renew(Ties *ties, const Bearings *bearings, StringList *warnings, Error *error)
{
	_cleanup_(strlist_clear) StringList told_before = { 0 };

	ties_collect(ties, &told_before);
	tie_logins(ties, bearings);
	furnish_home(bearings, ties->home, warnings);
	exchange_logins(ties, true, warnings);
	ARRAY_FOREACH(line, &bearings->profile->lines[PROFILE_TRANSCRIPTS])
		if (transcripts_lend(tie_transcripts(ties, bearings, line), ties->project, ties->home, error) < 0)
			strlist_take(warnings, xasprintf("the agent starts without a transcript: %s", error->message));
	return save(ties, error);
}

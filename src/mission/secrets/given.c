#include "src/mission/secrets/given.h"

#include "runtime/redaction.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/mission/secrets/store.h"
#include "src/supervisor/session_terms.h"

#define RECORD_NAME RUNTIME_FOREIGN_PREFIX "secrets"
#define RECORD_LABEL "given"
#define RECORD_SIZE_MAX (GIVEN_MAX * (SECRET_VALUE_MAX + KIB))
/* The session is frozen while its files are searched. */
#define SEARCHED_FILE_MAX (4 * MIB)
#define SEARCHED_TOTAL_MAX (64 * MIB)
#define WARNINGS_MAX 10

static char *record_path(const Session *session)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	return path_join(directory, RECORD_NAME);
}

/* Sealed, it is a run of NAME=VALUE, each ended by a NUL. One from before the store was made anew counts as empty. */
static int read_record(const char *path, const Key *key, StringList *given, Error *error)
{
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(wipe_buffer) Buffer text = { 0 };

	if (read_file(AT_FDCWD, path, RECORD_SIZE_MAX, &sealed) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read %s", path);
	if (key_unseal(key, RECORD_LABEL, &sealed, &text))
		for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1)
			strlist_add(given, text.data + at);
	return 0;
}

static int write_record(const char *path, const Key *key, const StringList *given, Error *error)
{
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(wipe_buffer) Buffer text = { 0 };

	ARRAY_FOREACH(item, given)
		buffer_append(&text, *item, strlen(*item) + 1);
	key_seal(key, RECORD_LABEL, &text, &sealed);
	return write_private_file(path, &sealed, true) < 0 ? error_errno(error, "cannot write %s", path) : 0;
}

/* Appends NAME=VALUE for each of @names that is bound to no host. */
static int load_unbound(Supervisor *supervisor, const Key *key, const StringList *names, bool all_needed,
			StringList *variables, Error *error)
{
	ARRAY_FOREACH(name, names) {
		_cleanup_(secret_clear) Secret secret = { 0 };

		if (store_read(supervisor, key, *name, &secret, error) < 0) {
			if (all_needed)
				return -1;
		} else if (secret.hosts.count == 0) {
			strlist_take(variables, xasprintf("%s=%s", secret.name, secret.value));
		}
	}
	return 0;
}

/* A fork, or a mission's next session, has the names and the files of another, but not its record. */
static int recall(const Session *session, const Key *key, StringList *given, size_t *recorded, Error *error)
{
	_cleanup_(wipe_list) StringList present = { 0 };
	_cleanup_free_ char *path = record_path(session);

	if (read_record(path, key, given, error) < 0)
		return -1;
	*recorded = given->count;
	if (*recorded == 0)
		load_unbound(session->sandbox->supervisor, key, &session->terms.secrets, false, &present, error);
	strlist_add_all(given, &present);
	return 0;
}

/* An MCP server also runs commands in sessions that it did not make. */
static int remember_names(Request *request, Session *session, const StringList *handed, Error *error)
{
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);

	ARRAY_FOREACH(variable, handed) {
		_cleanup_free_ char *name = xstrndup(*variable, strcspn(*variable, "="));

		strlist_add_once(&next.secrets, name);
	}
	if (terms_equal(&next, &session->terms))
		return 0;
	if (session_terms_meet(request, session, &next, error) < 0)
		return -1;
	next.isolation = session->terms.isolation;
	return session_terms_adopt(session, &next, error);
}

static int conceal(Session *session, const StringList *given, Error *error)
{
	if (given->count == 0 || runtime_conceal(session->runtime, given, error) == 0)
		return 0;
	if (error->code == ERROR_UNSUPPORTED) {
		error_set(error, ERROR_UNSUPPORTED, "%s was started by an older ephrun, which cannot hide secrets",
			  session->name);
		error_hint(error, "run 'ephrun shutdown', which keeps its files, and try again");
	}
	return -1;
}

int given_hand_over(Request *request, Session *session, const StringList *names, StringList *variables, Error *error)
{
	_cleanup_(wipe_list) StringList handed = { 0 };
	_cleanup_(wipe_list) StringList given = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	_cleanup_free_ char *path = record_path(session);
	size_t recorded;

	if (key_load(request->supervisor, &key, error) < 0 ||
	    load_unbound(request->supervisor, &key, names, true, &handed, error) < 0 ||
	    recall(session, &key, &given, &recorded, error) < 0)
		return -1;
	ARRAY_FOREACH(variable, &handed)
		strlist_add_once(&given, *variable);
	if (given.count > GIVEN_MAX) {
		error_set(error, ERROR_LIMIT, "a session is given at most %d secret values in its life", GIVEN_MAX);
		return error_hint(error, "publish %s, and go on in a new session", session->name);
	}
	if (remember_names(request, session, &handed, error) < 0 ||
	    (given.count > recorded && write_record(path, &key, &given, error) < 0) ||
	    conceal(session, &given, error) < 0)
		return -1;
	strlist_add_all(variables, &handed);
	return 0;
}

static const char *find_in_file(const Redactions *redactions, const Version *version)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_(buffer_clear) Buffer held = { 0 };
	Error ignored;

	if (version_read(version, SEARCHED_FILE_MAX, &content, &ignored) < 0)
		return NULL;
	return redact(redactions, &held, buffer_text(&content), content.size, true, NULL);
}

void given_warn_of_files(Request *request, Session *session, const ChangeSet *changes)
{
	_cleanup_(redactions_clear) Redactions redactions = { 0 };
	_cleanup_(wipe_list) StringList given = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	uint64_t searched = 0;
	unsigned warnings = 0;
	size_t recorded;
	Error error;

	if (key_load(request->supervisor, &key, &error) < 0 || recall(session, &key, &given, &recorded, &error) < 0) {
		caller_warn(&request->caller, "the changes were not searched for secrets: %s", error.message);
		return;
	}
	ARRAY_FOREACH(variable, &given)
		redactions_add(&redactions, *variable);
	ARRAY_FOREACH(change, changes) {
		if (given.count == 0 || searched > SEARCHED_TOTAL_MAX || warnings == WARNINGS_MAX)
			return;
		if (!version_has_content(&change->after) || change->after.size > SEARCHED_FILE_MAX)
			continue;
		searched += change->after.size;
		const char *name = find_in_file(&redactions, &change->after);
		if (!name)
			continue;
		warnings++;
		caller_warn(&request->caller,
			    "%s holds the value of the secret %s; once that is published, every session can read it",
			    change->path, name);
	}
}

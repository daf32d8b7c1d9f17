#include "overlay/history.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"

int history_add_event(const Stack *stack, const char *name, const char *operation, const char *session,
		      Revision revision, Error *error)
{
	return events_add(stack,
			  &(Event){ .name = name, .operation = operation, .session = session, .revision = revision },
			  error);
}

int history_add(const Stack *stack, RevisionRecord record, const ChangeSet *changes, Error *error)
{
	for (size_t i = 0; changes && i < changes->count; i++) {
		const Change *change = &changes->items[i];

		record.files += change_is_shown(changes, change) && !change->renamed_to;
		if (db_run(stack->db, "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)",
			   DB_VALUES(DB_INT(record.revision), DB_TEXT(change->path), DB_INT(change->before.kind),
				     DB_INT(change->after.kind), DB_INT(i), DB_TEXT(change->renamed_from),
				     DB_INT(change->before.mode)),
			   error) < 0)
			return -1;
	}
	if (db_run(stack->db, "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, NULL)",
		   DB_VALUES(DB_INT(record.revision), DB_TEXT(record.kind), DB_INT(wall_ms()), DB_INT(record.files),
			     DB_TEXT(record.operation), DB_TEXT(record.session), DB_TEXT(record.message),
			     DB_TEXT(record.commands), DB_INT(record.layer), DB_TEXT(record.check)),
		   error) < 0)
		return -1;
	_cleanup_free_ char *detail = xasprintf("%" PRId64 " file%s%s%s", record.files, plural((uint64_t)record.files),
						record.message ? ": " : "", record.message ? record.message : "");
	const Event event = {
		.name = record.kind,
		.operation = record.operation,
		.session = record.session,
		.revision = record.revision,
		.detail = detail,
	};
	return events_add(stack, &event, error);
}

static int list_revisions(const Stack *stack, Revision first, Revision last, int64_t limit,
			  void (*take)(void *context, const RevisionRecord *record), void *context, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db,
			 "SELECT revision, kind, time, files, session, message, operation, commands, checked, layer"
			 " FROM revisions"
			 " WHERE revision BETWEEN ? AND ? ORDER BY revision DESC LIMIT ?",
			 DB_VALUES(DB_INT(first), DB_INT(last), DB_INT(limit)));

	while (query_next(&query)) {
		const RevisionRecord record = {
			.revision = query_int(&query, 0),
			.kind = query_text(&query, 1),
			.time_ms = query_int(&query, 2),
			.files = query_int(&query, 3),
			.session = query_text(&query, 4),
			.message = query_text(&query, 5),
			.operation = query_text(&query, 6),
			.commands = query_text(&query, 7),
			.check = query_text(&query, 8),
			.layer = (LayerId)query_int(&query, 9),
		};
		take(context, &record);
	}
	return query_check(&query, error);
}

int history_list(const Stack *stack, int64_t limit, void (*take)(void *context, const RevisionRecord *record),
		 void *context, Error *error)
{
	return list_revisions(stack, 1, INT64_MAX, limit, take, context, error);
}

int history_get(const Stack *stack, Revision revision, void (*take)(void *context, const RevisionRecord *record),
		void *context, Error *error)
{
	return list_revisions(stack, revision, revision, 1, take, context, error);
}

int history_list_paths(const Stack *stack, Revision after, Revision last, StringList *paths, Error *error)
{
	if (after >= last)
		return 0;
	return db_get_strings(stack->db, "SELECT path FROM changes WHERE revision > ? AND revision <= ?",
			      DB_VALUES(DB_INT(after), DB_INT(last)), paths, error);
}

int history_find_publish(const Stack *stack, const char *operation, Revision *revision, ChangeSet *changes,
			 Error *error)
{
	if (db_get_int(stack->db,
		       "SELECT revision FROM revisions WHERE operation = ? AND kind = '" REVISION_PUBLISH
		       "' ORDER BY revision DESC LIMIT 1",
		       DB_VALUES(DB_TEXT(operation)), revision, error) < 0)
		return -1;
	_cleanup_query_ Query query = db_query(
		stack->db, "SELECT path, before_kind, after_kind, renamed_from FROM changes WHERE revision = ?",
		DB_VALUES(DB_INT(*revision)));
	while (query_next(&query)) {
		const Version before = { .kind = (VersionKind)query_int(&query, 1) };
		const Version after = { .kind = (VersionKind)query_int(&query, 2) };

		changes_add(changes, query_text(&query, 0), &before, &after)->renamed_from =
			xstrdup_or_null(query_text(&query, 3));
	}
	changes_sort(changes);
	ARRAY_FOREACH(change, changes) {
		Change *source = change->renamed_from ? changes_find(changes, change->renamed_from) : NULL;
		if (source)
			replace_string(&source->renamed_to, xstrdup(change->path));
	}
	return query_check(&query, error);
}

int history_find_author(const Stack *stack, const char *path, Revision after, Revision last, bool published,
			Author *author, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db,
			 "SELECT r.revision, coalesce(r.session, '') FROM changes c CROSS JOIN revisions r"
			 " ON c.revision = r.revision WHERE c.path = ? AND c.revision > ? AND c.revision <= ?"
			 " AND (r.session IS NOT NULL OR NOT ?) ORDER BY c.revision DESC LIMIT 1",
			 DB_VALUES(DB_TEXT(path), DB_INT(after), DB_INT(last), DB_INT(published)));

	*author = (Author){ 0 };
	if (query_next(&query)) {
		author->revision = query_int(&query, 0);
		snprintf(author->session, sizeof(author->session), "%s", query_text(&query, 1));
	}
	return query_check(&query, error);
}

int history_list_published(const Stack *stack, const char *directory, StringList *paths, Error *error)
{
	/* '0' follows '/'. */
	return db_get_strings(stack->db,
			      "SELECT DISTINCT c.path FROM changes c CROSS JOIN revisions r ON c.revision = r.revision"
			      " AND c.path > ?1 || '/' AND c.path < ?1 || '0' WHERE r.session IS NOT NULL",
			      DB_VALUES(DB_TEXT(directory)), paths, error);
}

int history_lacks(const Stack *stack, Revision revision, Error *error)
{
	int64_t first;

	if (db_get_int(stack->db, "SELECT min(revision) FROM revisions", NULL, &first, error) < 0)
		return -1;
	error_set(error, ERROR_NOT_FOUND,
		  revision < first ? "revision %" PRId64 " has expired" : "there is no revision %" PRId64, revision);
	return error_hint(error, "'ephrun history' lists the revisions");
}

void change_record_clear(ChangeRecord *record)
{
	free(record->path);
	free(record->renamed_from);
	*record = (ChangeRecord){ 0 };
}

void change_record_list_clear(ChangeRecordList *records)
{
	ARRAY_FOREACH(record, records)
		change_record_clear(record);
	free(records->items);
}

#define SELECT_CHANGES                                                                                              \
	"SELECT r.revision, r.layer, r.kind = '" REVISION_PUBLISH "', path, renamed_from, before_kind, after_kind," \
	" before_mode, before_file FROM changes c CROSS JOIN revisions r ON c.revision = r.revision"

static ChangeRecord read_change(const Query *query)
{
	return (ChangeRecord){
		.revision = query_int(query, 0),
		.layer = (LayerId)query_int(query, 1),
		.published = query_int(query, 2),
		.path = xstrdup(query_text(query, 3)),
		.renamed_from = xstrdup_or_null(query_text(query, 4)),
		.before = (VersionKind)query_int(query, 5),
		.after = (VersionKind)query_int(query, 6),
		.before_mode = (mode_t)query_int(query, 7),
		.before_file = query_int(query, 8),
	};
}

int history_list_changes(const Stack *stack, Revision revision, ChangeRecordList *records, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db, SELECT_CHANGES " WHERE c.revision = ?", DB_VALUES(DB_INT(revision)));

	while (query_next(&query))
		*ARRAY_PUSH(records) = read_change(&query);
	return query_check(&query, error);
}

int history_find_change(const Stack *stack, const char *path, Revision first, Revision last, bool earliest,
			ChangeRecord *record, Error *error)
{
	static const char upwards[] =
		SELECT_CHANGES " WHERE path = ? AND c.revision BETWEEN ? AND ? ORDER BY c.revision LIMIT 1";
	static const char downwards[] =
		SELECT_CHANGES " WHERE path = ? AND c.revision BETWEEN ? AND ? ORDER BY c.revision DESC LIMIT 1";
	_cleanup_query_ Query query = db_query(stack->db, earliest ? upwards : downwards,
					       DB_VALUES(DB_TEXT(path), DB_INT(first), DB_INT(last)));

	if (!query_next(&query))
		return query_check(&query, error);
	*record = read_change(&query);
	return 1;
}

int history_list_added(const Stack *stack, Revision after, StringList *paths, Error *error)
{
	/* Beside min(), SQLite takes the other columns from the same row. The + keeps it off the index of all paths. */
	return db_get_strings(
		stack->db,
		"SELECT path FROM (SELECT path, before_kind, min(revision) FROM changes WHERE revision > ?"
		" GROUP BY +path) WHERE before_kind = ?",
		DB_VALUES(DB_INT(after), DB_INT(VERSION_ABSENT)), paths, error);
}

/* 0 after the last. */
static int next_unmeasured(const Stack *stack, Revision *revision, LayerId *layer, Error *error)
{
	_cleanup_query_ Query query = db_query(stack->db,
					       "SELECT revision, layer FROM revisions WHERE revision > ?"
					       " AND layer IS NOT NULL AND bytes IS NULL ORDER BY revision LIMIT 1",
					       DB_VALUES(DB_INT(*revision)));

	if (!query_next(&query))
		return query_check(&query, error);
	*revision = query_int(&query, 0);
	*layer = (LayerId)query_int(&query, 1);
	return 1;
}

int history_measure(const Stack *stack, Revision *measured, int64_t *total, Error *error)
{
	Revision revision = *measured;
	Revision head = 0;
	LayerId layer = 0;
	int found = stack_read_head(stack, &head, &(LayerList){ 0 }, error);

	while (found >= 0 && (found = next_unmeasured(stack, &revision, &layer, error)) > 0) {
		uint64_t bytes = disk_usage(stack->fd, layer_path(layer).text);

		*total += (int64_t)bytes;
		found = db_run(stack->db, "UPDATE revisions SET bytes = ? WHERE revision = ?",
			       DB_VALUES(DB_INT(bytes), DB_INT(revision)), error);
	}
	if (found == 0)
		*measured = head;
	return found;
}

int history_fit(const Stack *stack, int64_t budget, HistoryExpiry *expiry, int64_t *bytes, Error *error)
{
	_cleanup_query_ Query query = db_query(
		stack->db,
		"SELECT revision, bytes FROM revisions WHERE layer IS NOT NULL AND +time >= ? ORDER BY revision DESC",
		DB_VALUES(DB_INT(expiry->before_ms)));

	for (*bytes = 0; query_next(&query); *bytes += query_int(&query, 1)) {
		if (*bytes > 0 && *bytes + query_int(&query, 1) > budget) {
			expiry->up_to = query_int(&query, 0);
			break;
		}
	}
	return query_check(&query, error);
}

int history_expire(const Stack *stack, const HistoryExpiry *expiry, Error *error)
{
	int64_t first_kept;

	if (db_get_int(stack->db,
		       "SELECT revision FROM revisions WHERE time >= ? OR revision >= ? ORDER BY revision LIMIT 1",
		       DB_VALUES(DB_INT(expiry->before_ms), DB_INT(expiry->needed)), &first_kept, error) < 0 ||
	    db_run(stack->db, "UPDATE revisions SET layer = NULL WHERE layer IS NOT NULL AND time < ?",
		   DB_VALUES(DB_INT(expiry->before_ms)), error) < 0 ||
	    db_run(stack->db, "UPDATE revisions SET layer = NULL WHERE layer IS NOT NULL AND revision <= ?",
		   DB_VALUES(DB_INT(expiry->up_to)), error) < 0 ||
	    db_run(stack->db, "DELETE FROM changes WHERE revision < ?", DB_VALUES(DB_INT(first_kept)), error) < 0)
		return -1;
	return db_run(stack->db, "DELETE FROM revisions WHERE revision < ?", DB_VALUES(DB_INT(first_kept)), error);
}

int history_list_layers(const Stack *stack, Revision after, int64_t since_ms, StringList *layers, Error *error)
{
	return db_get_strings(stack->db,
			      "SELECT layer FROM revisions WHERE revision > ? AND layer IS NOT NULL AND +time >= ?",
			      DB_VALUES(DB_INT(after), DB_INT(since_ms)), layers, error);
}

#include "overlay/units/ledger.h"

int ledger_add(const Stack *stack, Revision revision, const UnitList *units, const LayerList *before, Error *error)
{
	_cleanup_free_ char *layers = before ? layers_format(before) : NULL;

	ARRAY_FOREACH(unit, units)
		if (db_run(stack->db, "INSERT INTO units VALUES (?, ?, ?, ?)",
			   DB_VALUES(DB_TEXT(unit->path), DB_INT(revision), DB_TEXT(unit->lock), DB_TEXT(layers)),
			   error) < 0)
			return -1;
	return 0;
}

static int list(const Stack *stack, const char *sql, const DbValue *values, UnitList *units, Error *error)
{
	_cleanup_query_ Query query = db_query(stack->db, sql, values);

	while (query_next(&query))
		unit_list_add(units, query_text(&query, 0), query_text(&query, 1));
	return query_check(&query, error);
}

int ledger_list_held(const Stack *stack, UnitList *units, Error *error)
{
	/* Beside max(), SQLite takes the other columns from the same row. */
	return list(stack,
		    "SELECT path, lock FROM (SELECT path, lock, former, max(revision) FROM units GROUP BY path)"
		    " WHERE former IS NOT NULL",
		    NULL, units, error);
}

int ledger_list_since(const Stack *stack, Revision after, UnitList *units, Error *error)
{
	return list(stack, "SELECT path, lock, max(revision) FROM units WHERE revision > ? GROUP BY path",
		    DB_VALUES(DB_INT(after)), units, error);
}

int ledger_load(const Stack *stack, Revision revision, UnitList *units, LayerList *before, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db, "SELECT path, lock, former FROM units WHERE revision = ? AND former IS NOT NULL",
			 DB_VALUES(DB_INT(revision)));

	while (query_next(&query)) {
		unit_list_add(units, query_text(&query, 0), query_text(&query, 1));
		*before = layers_parse(query_text(&query, 2));
	}
	return query_check(&query, error);
}

int ledger_list_layers(const Stack *stack, StringList *lists, Error *error)
{
	return db_get_strings(stack->db,
			      "SELECT DISTINCT former FROM units CROSS JOIN revisions USING (revision)"
			      " WHERE former IS NOT NULL AND layer IS NOT NULL",
			      NULL, lists, error);
}

int ledger_add_outdated(const Stack *stack, int64_t workspace, uint64_t digest, Error *error)
{
	return db_run(stack->db, "INSERT OR IGNORE INTO outdated_units VALUES (?, ?)",
		      DB_VALUES(DB_INT(workspace), DB_INT(digest)), error);
}

int ledger_is_outdated(const Stack *stack, uint64_t digest, Error *error)
{
	int64_t found;

	if (db_get_int(stack->db, "SELECT 1 FROM outdated_units WHERE digest = ?", DB_VALUES(DB_INT(digest)), &found,
		       error) < 0)
		return -1;
	return found != 0;
}

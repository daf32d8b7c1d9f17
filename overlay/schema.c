#include "overlay/schema.h"

/*
 * Each table is read and written by the module named above it. Times are milliseconds since 1970.
 * This text never changes, nor does that of the supervisor's tables: a change is a row of `migrations`, below.
 */
const char stack_schema[] =
	/* stack.c */
	"CREATE TABLE stack (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, head TEXT NOT NULL,"
	" seen TEXT NOT NULL, applied INTEGER NOT NULL, origin_branch TEXT NOT NULL, origin_commit TEXT NOT NULL,"
	" git_layer INTEGER NOT NULL, git_digest INTEGER NOT NULL);"

	/* layer.c */
	"CREATE TABLE layers (id INTEGER PRIMARY KEY, weight INTEGER NOT NULL);"

	/*
	 * history.c. A publish's `layer` holds what each of its changes left, and in before/N what the change with
	 * `before_file` N replaced. A sync's has only some of the latter. It is null once that content has expired.
	 */
	"CREATE TABLE revisions (revision INTEGER PRIMARY KEY, kind TEXT NOT NULL, time INTEGER NOT NULL,"
	" files INTEGER NOT NULL, operation TEXT, session TEXT, message TEXT, commands TEXT, layer INTEGER,"
	" checked TEXT);"
	"CREATE INDEX revisions_with_content ON revisions (time) WHERE layer IS NOT NULL;"
	"CREATE TABLE changes (revision INTEGER NOT NULL, path TEXT NOT NULL, before_kind INTEGER NOT NULL,"
	" after_kind INTEGER NOT NULL, before_file INTEGER NOT NULL, renamed_from TEXT,"
	" before_mode INTEGER NOT NULL,"
	" PRIMARY KEY (revision, path)) WITHOUT ROWID;"

	/* events.c. The last 100,000 are kept, and older ones go a thousand at a time. */
	"CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, name TEXT NOT NULL,"
	" operation TEXT, session TEXT, revision INTEGER, code TEXT, detail TEXT);"
	"CREATE TRIGGER events_bound AFTER INSERT ON events WHEN new.id % 1000 = 0"
	" BEGIN DELETE FROM events WHERE id <= new.id - 100000; END;"

	/* unapplied.c */
	"CREATE TABLE unapplied (path TEXT PRIMARY KEY) WITHOUT ROWID;"

	/* units/ledger.c. `former` is head's layers before a publish, and null where the checkout's took over. */
	"CREATE TABLE units (path TEXT NOT NULL, revision INTEGER NOT NULL, lock TEXT NOT NULL, former TEXT,"
	" PRIMARY KEY (path, revision)) WITHOUT ROWID;"
	"CREATE TABLE outdated_units (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" digest INTEGER NOT NULL, PRIMARY KEY (workspace, digest)) WITHOUT ROWID;"

	/* stamp.c. Times here are nanoseconds. */
	"CREATE TABLE stamps (directory TEXT NOT NULL, name TEXT NOT NULL, kind INTEGER NOT NULL,"
	" mode INTEGER NOT NULL, size INTEGER NOT NULL, inode INTEGER NOT NULL, mtime INTEGER NOT NULL,"
	" ctime INTEGER NOT NULL, trust INTEGER NOT NULL, PRIMARY KEY (directory, name)) WITHOUT ROWID;"

	/* linking.c */
	"CREATE TABLE linked (path TEXT PRIMARY KEY) WITHOUT ROWID;"

	/* delivery.c. The owner is a workspace's id, or 0 for the checkout. */
	"CREATE TABLE deliveries (owner INTEGER PRIMARY KEY, ready INTEGER NOT NULL, steps BLOB NOT NULL);"

	/* workspace.c */
	"CREATE TABLE workspaces (id INTEGER PRIMARY KEY, name TEXT NOT NULL, created INTEGER NOT NULL,"
	" ephemeral INTEGER NOT NULL, mounted_revision INTEGER NOT NULL, mounted TEXT NOT NULL,"
	" git_layer INTEGER NOT NULL, base_revision INTEGER NOT NULL, base TEXT NOT NULL,"
	" base_overrides INTEGER NOT NULL, origin_branch TEXT NOT NULL, origin_commit TEXT NOT NULL,"
	" conflict_layer INTEGER NOT NULL, closed INTEGER NOT NULL, closed_as INTEGER NOT NULL,"
	" disk_bytes INTEGER NOT NULL, sealed TEXT NOT NULL, fork_point INTEGER NOT NULL,"
	" inherited_layer INTEGER NOT NULL, inherited_digest INTEGER NOT NULL);"

	/* fork/seal.c */
	"CREATE TABLE sealed_sizes (layer INTEGER PRIMARY KEY REFERENCES layers ON DELETE CASCADE,"
	" bytes INTEGER NOT NULL);"

	/* fork/checkpoint.c. `still` is a row of workspaces too. */
	"CREATE TABLE checkpoints (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" label TEXT NOT NULL, still INTEGER NOT NULL, automatic INTEGER NOT NULL,"
	" PRIMARY KEY (workspace, label)) WITHOUT ROWID;"

	/* fork/lineage.c. An undo's `revision` is null until it is published. */
	"CREATE TABLE bequests (id INTEGER PRIMARY KEY AUTOINCREMENT, publisher INTEGER NOT NULL,"
	" revision INTEGER NOT NULL, made INTEGER NOT NULL, changed BLOB NOT NULL, scope BLOB NOT NULL,"
	" skipped BLOB NOT NULL);"
	"CREATE TABLE published_points (point INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" bequest INTEGER NOT NULL, PRIMARY KEY (point, bequest)) WITHOUT ROWID;"
	"CREATE TABLE adopted_bequests (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" bequest INTEGER NOT NULL, PRIMARY KEY (workspace, bequest)) WITHOUT ROWID;"
	"CREATE TABLE undos (workspace INTEGER NOT NULL, undone INTEGER NOT NULL, revision INTEGER);"

	/* unresolved.c */
	"CREATE TABLE unresolved (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" path TEXT NOT NULL, kind TEXT NOT NULL, markers INTEGER NOT NULL, paths BLOB NOT NULL,"
	" digest INTEGER NOT NULL, PRIMARY KEY (workspace, path)) WITHOUT ROWID;"

	/* last_update.c. `led_to` names the merge base that the update left. */
	"CREATE TABLE last_updates (workspace INTEGER PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,"
	" base_revision INTEGER NOT NULL, base TEXT NOT NULL, base_overrides INTEGER NOT NULL,"
	" origin_branch TEXT NOT NULL, origin_commit TEXT NOT NULL, conflict_layer INTEGER NOT NULL,"
	" own INTEGER NOT NULL, paths BLOB NOT NULL, digests BLOB NOT NULL, led_to TEXT NOT NULL,"
	" fork_point INTEGER NOT NULL, inherited_layer INTEGER NOT NULL, inherited_digest INTEGER NOT NULL);"

	/* marked.c */
	"CREATE TABLE marked (path TEXT PRIMARY KEY, base INTEGER NOT NULL, own INTEGER NOT NULL) WITHOUT ROWID;"
	"CREATE TABLE copied_out (path TEXT PRIMARY KEY, revision INTEGER NOT NULL) WITHOUT ROWID;"

	/* revert.c. The first has the marks as they were before the last update. */
	"CREATE TABLE former_revert_marks (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" path TEXT NOT NULL, own INTEGER NOT NULL, size INTEGER NOT NULL, digest INTEGER NOT NULL,"
	" PRIMARY KEY (workspace, path)) WITHOUT ROWID;"
	"CREATE TABLE revert_marks (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" path TEXT NOT NULL, own INTEGER NOT NULL, size INTEGER NOT NULL, digest INTEGER NOT NULL,"
	" PRIMARY KEY (workspace, path)) WITHOUT ROWID;";

/* A format that has been released takes no more rows. */
const Migration migrations[] = {
	/* So that nothing on the way of a start, a publish or a collection reads all closed sessions or revisions. */
	{ 3, "workspaces",
	  "CREATE INDEX workspaces_by_closure ON workspaces (closed_as, disk_bytes);"
	  "CREATE INDEX closed_workspaces_by_name ON workspaces (name, closed) WHERE closed_as != 0;"
	  "CREATE INDEX forked_workspaces ON workspaces (fork_point, closed_as) WHERE fork_point != 0" },
	{ 3, "changes", "CREATE INDEX changes_by_path ON changes (path, revision)" },
	/* What its layer takes on the disk; null until that is measured. */
	{ 3, "revisions", "ALTER TABLE revisions ADD COLUMN bytes INTEGER" },
	/* fork/seal.c. The upper directories that have become layers, until that is known to be on the disk. */
	{ 3, "layers",
	  "CREATE TABLE unsettled_seals (layer INTEGER PRIMARY KEY REFERENCES layers ON DELETE CASCADE,"
	  " workspace INTEGER NOT NULL)" },
	/* The supervisor's registry.c. Both are null unless `checkout` is, which an older ephrun would misread. */
	{ 4, "sandboxes", "ALTER TABLE sandboxes ADD COLUMN name TEXT; ALTER TABLE sandboxes ADD COLUMN maker TEXT" },
	/* The same. `place` is the project's path in a mirror's sessions. */
	{ 4, "sandboxes", "ALTER TABLE sandboxes ADD COLUMN origin TEXT; ALTER TABLE sandboxes ADD COLUMN place TEXT" },
	{ 0 },
};

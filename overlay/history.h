/* The record of what happened: revisions, and the paths that each changed. */
#pragma once

#include "overlay/change.h"
#include "overlay/events.h"

#define HISTORY_TERMS_HINT "'keep_history' and 'history_budget' under [store] in the settings say how much is kept"

#define REVISION_SNAPSHOT "snapshot"
#define REVISION_SYNC "sync"
#define REVISION_PUBLISH "publish"

typedef struct RevisionRecord {
	Revision revision;
	const char *kind;
	int64_t time_ms;
	int64_t files;
	const char *operation;
	/* Of a publish. */
	const char *session;
	const char *message;
	const char *commands; /* that the session ran, in the caller's own notation */
	const char *check; /* that it passed, likewise */
	LayerId layer;
} RevisionRecord;

/* Within a transaction. Fills in the time, counts @changes unless it is NULL, and adds an event. */
int history_add(const Stack *stack, RevisionRecord record, const ChangeSet *changes, Error *error);
/* events_add(), for an event without detail. @session may be NULL, and @revision 0. */
int history_add_event(const Stack *stack, const char *name, const char *operation, const char *session,
		      Revision revision, Error *error);

/* Newest first. The record's strings last for the call. */
int history_list(const Stack *stack, int64_t limit, void (*take)(void *context, const RevisionRecord *record),
		 void *context, Error *error);
/* The same for one revision, if it is still known. */
int history_get(const Stack *stack, Revision revision, void (*take)(void *context, const RevisionRecord *record),
		void *context, Error *error);
/* Appends the paths that the revisions after @after, up to @last, changed. */
int history_list_paths(const Stack *stack, Revision after, Revision last, StringList *paths, Error *error);
/* Appends the paths beneath @directory that any publish has changed. */
int history_list_published(const Stack *stack, const char *directory, StringList *paths, Error *error);
/* The revision that @operation published, or 0; and its changes, of which only the kinds are known. */
int history_find_publish(const Stack *stack, const char *operation, Revision *revision, ChangeSet *changes,
			 Error *error);

typedef struct Author {
	Revision revision; /* 0 if unknown */
	char session[80]; /* "" for the checkout */
} Author;

/* Who last changed @path after @after and up to @last; with @published, among publishes alone. */
int history_find_author(const Stack *stack, const char *path, Revision after, Revision last, bool published,
			Author *author, Error *error);

/* The failure for a revision that history_get() does not know. */
int history_lacks(const Stack *stack, Revision revision, Error *error);

/* What one revision did to one path; overlay/past.h reads the content. Starts as { 0 }. */
typedef struct ChangeRecord {
	Revision revision;
	LayerId layer;
	bool published;
	char *path;
	char *renamed_from;
	VersionKind before;
	VersionKind after;
	mode_t before_mode;
	int64_t before_file;
} ChangeRecord;

typedef struct ChangeRecordList {
	ChangeRecord *items;
	size_t count;
	size_t capacity;
} ChangeRecordList;

void change_record_clear(ChangeRecord *record);
void change_record_list_clear(ChangeRecordList *records);
int history_list_changes(const Stack *stack, Revision revision, ChangeRecordList *records, Error *error);
/* The latest change to @path from @first to @last, or the @earliest. 0 if there is none. */
int history_find_change(const Stack *stack, const char *path, Revision first, Revision last, bool earliest,
			ChangeRecord *record, Error *error);
/* Appends the paths that were not there at revision @after, and have been since. */
int history_list_added(const Stack *stack, Revision after, StringList *paths, Error *error);

typedef struct HistoryExpiry {
	int64_t before_ms; /* what is older goes, */
	Revision needed; /* but for the paths that were changed after this */
	Revision up_to; /* the content of revisions up to this one goes too */
} HistoryExpiry;

/* Records what the revisions after *@measured hold, adds that to *@total, and moves *@measured on. Needs no lock. */
int history_measure(const Stack *stack, Revision *measured, int64_t *total, Error *error);
/* Sets @expiry's `up_to` if more than @budget would be left, and gives what then is. The latest always stays. */
int history_fit(const Stack *stack, int64_t budget, HistoryExpiry *expiry, int64_t *bytes, Error *error);
int history_expire(const Stack *stack, const HistoryExpiry *expiry, Error *error);
/* Appends, as text, the layers with the content of the revisions after @after that were made from @since_ms on. */
int history_list_layers(const Stack *stack, Revision after, int64_t since_ms, StringList *layers, Error *error);

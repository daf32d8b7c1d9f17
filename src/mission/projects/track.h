/* A project's tracks, and the receipts of their acceptance commands. Nothing but a receipt satisfies a track. */
#pragma once

#include "src/mission/missions.h"

#define TRACKS_MAX 500
#define RECEIPTS_KEPT 20
#define RECEIPT_OUTPUT_MAX (4 * KIB)

/* Starts as { 0 }. No string of one that was loaded is NULL. */
typedef struct Track {
	int64_t id; /* never used again; 0 until it is saved */
	char *key;
	char *title;
	char *command; /* or "" */
	char *terms; /* for the command's session: a JSON object */
	char *prompt;
	char *criteria; /* a JSON list */
	StringList depends_on;
	int64_t edition; /* counts the changes of its command. A receipt of another edition is void */
	bool by_controller; /* its command was set so, and not by the user or a coordinator */
	/* The rest is not for track_save(). */
	int64_t asked; /* counts the calls for a verification... */
	int64_t served; /* ...and a run that began after this many has ended */
	char *problem; /* why that could not be done; or "" */
	bool satisfied;
} Track;

typedef struct TrackList {
	Track *items;
	size_t count;
	size_t capacity;
} TrackList;

void track_clear(Track *track);
#define _cleanup_track_ _cleanup_(track_clear)
void track_list_clear(TrackList *tracks);
Track *track_list_find(const TrackList *tracks, const char *key);

static inline bool track_is_due(const Track *track)
{
	return track->asked > track->served;
}

int track_not_found(const char *slug, const char *key, Error *error);
/* Into an empty @track. */
int track_load(Db *db, const char *slug, const char *key, Track *track, Error *error);
/* In the order in which they were planned. */
int track_load_all(Db *db, const char *slug, TrackList *tracks, Error *error);
int track_save(Db *db, const char *slug, const Track *track, Error *error);
int track_delete(Db *db, const Track *track, Error *error);

/* Makes it due if it has a command; with @key NULL, all of them. */
int track_ask(Db *db, const char *slug, const char *key, Error *error);
/* The same for the publish of @revision, unless that or a later one has been noted. */
int track_note_publish(Db *db, const char *slug, const char *key, Revision revision, Error *error);
/* Appends the slugs of the projects that have one due. */
int track_list_due_projects(Db *db, StringList *slugs, Error *error);
/* 1 if one is due: that which was run longest ago. */
int track_load_due(Db *db, const char *slug, Track *track, Error *error);
/* 1 unless it has been deleted, or its command changed, since it was loaded. */
int track_is_current(Db *db, const Track *track, Error *error);

/* Starts as { 0 }. */
typedef struct Receipt {
	Revision revision;
	int exit_code;
	bool timed_out;
	int64_t time_ms;
	int64_t duration_ms;
	Buffer output; /* its end */
} Receipt;

void receipt_clear(Receipt *receipt);
static inline bool receipt_passed(const Receipt *receipt)
{
	return receipt->exit_code == 0 && !receipt->timed_out;
}

/* Ends the run that began when @track was loaded: with @receipt, or if that is NULL, with @problem. */
int track_settle(Db *db, const Track *track, const Receipt *receipt, const char *problem, Error *error);
/* Appends the catalog's receipt_fields, newest first: all in @full, or else the last alone if it is not void. */
int track_describe_receipts(Db *db, const Track *track, bool full, Json *receipts, Error *error);

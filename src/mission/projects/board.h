/* Where each of a project's tracks stands. No state is stored: it follows from receipts, dependencies and missions. */
#pragma once

#include "src/mission/projects/project.h"
#include "src/mission/projects/track.h"

typedef enum TrackState {
	TRACK_BLOCKED,
	TRACK_READY,
	TRACK_ATTEMPTED,
	TRACK_AWAITING_REVIEW,
	TRACK_SATISFIED,
	TRACK_STATE_COUNT,
} TrackState;

typedef struct Standing {
	TrackState state;
	int64_t attempts;
	const Attempt *shown; /* the last, or the last that awaits review; or NULL */
	bool reviewable;
} Standing;

/* Starts as { 0 }. */
typedef struct Board {
	Db *db;
	TrackList tracks;
	AttemptList attempts;
	Standing *standings; /* one for each track */
	int64_t states[TRACK_STATE_COUNT]; /* how many tracks have each */
	int64_t statuses[MISSION_STATUS_COUNT]; /* and how many missions */
} Board;

/* With no lock. */
int board_load(Board *board, Missions *missions, const Project *project, Error *error);
void board_clear(Board *board);
#define _cleanup_board_ _cleanup_(board_clear)

/* The catalog's task_fields. Without @full, its long texts are cut or left out. */
Json *board_describe_track(const Board *board, const Track *track, bool full, Error *error);
/* Appends those from the index @first on. Gives 1 if more do not fit @room. */
int board_list_tracks(const Board *board, size_t first, size_t *room, Json *list, Error *error);

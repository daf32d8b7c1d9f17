/*
 * A mission's events: one JSON object a line, in its directory. Only the first `events_size` bytes count; a crash can
 * leave more, which is written again.
 */
#pragma once

#include "src/mission/record.h"

#define MISSION_EVENTS "events.jsonl"
#define EVENT_TEXT_MAX (64 * KIB)
#define MISSION_EVENTS_MAX (256 * MIB)

/* An event with its `type`, and with `text` unless that is NULL. */
Json *event_new(const char *type, const char *text);
/* Allocated: @text, or its start up to a character's end and a note of how much is cut. */
char *text_cut(const char *text, size_t limit);
/* The same, but it is the middle that goes: an agent's question and a check's verdict come last. */
char *text_abridge(const char *text, size_t limit);

/* Appends the array @events, with their time and turn, and moves the mission's `events_size` in memory. */
int mission_events_add(const Missions *missions, Mission *mission, const Json *events, Error *error);
/* The same for one, which this takes over. */
int mission_event_add(const Missions *missions, Mission *mission, Json *event, Error *error);
/*
 * Appends to @events those from *@cursor on that fit @size bytes, but at least one, and moves the cursor. @cursors,
 * unless it is NULL, gets the cursor after each.
 */
int mission_events_read(const Missions *missions, const Mission *mission, int64_t *cursor, size_t size, Json *events,
			Json *cursors, Error *error);
/* The cursor before the last @count events. */
int mission_events_find_tail(const Missions *missions, const Mission *mission, int64_t count, int64_t *cursor,
			     Error *error);

/*
 * Puts "mission.@what" in the log of its sandbox. Call it under the missions' lock, which keeps a mission's changes in
 * order, and outside any transaction.
 */
void mission_note(const Missions *missions, const Mission *mission, const char *what);
/* Notes the ends that an earlier supervisor recorded, and died before it could note. */
void mission_notes_recover(Missions *missions);

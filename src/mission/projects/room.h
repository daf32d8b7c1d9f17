/* How much of a list an answer has room for. */
#pragma once

#include "src/supervisor/request.h"

/* For a model, whose client cuts long answers; and for anyone else. */
#define ROOM_OF_TOOL 15000
#define ROOM_OF_COMMAND MIB

static inline size_t room_of(const Request *request)
{
	return json_get_string(request->params, "confined_to") ? ROOM_OF_TOOL : ROOM_OF_COMMAND;
}

static inline void room_spend(size_t *room, const Json *json)
{
	size_t size = json_written_size(json) + 1;

	*room -= MIN(*room, size);
}

/* Takes over @item, and appends it if it fits. The first always does, so that each page gets further. */
static inline bool room_append(size_t *room, Json *list, Json *item)
{
	if (json_count(list) > 0 && json_written_size(item) >= *room) {
		json_free(item);
		return false;
	}
	room_spend(room, json_append(list, item));
	return true;
}

/* Sets `next_after` in @result to the member @name of the last in @list. */
static inline void room_note_more(Json *result, const Json *list, const char *name)
{
	json_set_string(result, "next_after", json_get_string(json_at(list, json_count(list) - 1), name));
}

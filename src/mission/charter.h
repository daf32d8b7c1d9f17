/* What a mission may have of the gateway: the tighter of what it asked for and what its project's grant allows. */
#pragma once

#include "src/mission/broker/broker.h"
#include "src/mission/record.h"

int charter_draw_up(Missions *missions, const Mission *mission, const Request *request, const Profile *profile,
		    Charter *charter, Error *error);
/* ERROR_LIMIT if its own budget or its project's is spent. */
int charter_check_budget(Missions *missions, const Mission *mission, Error *error);
/*
 * Whoever tells an agent what to do has the use of its credentials. So this refuses a call from an MCP server that
 * lacks one of those in @needed, which @holder has.
 */
int charter_check_server(const Request *request, const char *holder, const Terms *needed, Error *error);
/* A token without `admin` is also kept from whatever else @holder was started with: @asked, and its variables. */
int charter_check_token(const Request *request, const char *holder, const Terms *asked, const Buffer *sealed,
			Error *error);
/*
 * Both, for a call that sends to @mission, resumes it or links it. A token is held to this even without words of its
 * own, since each turn is briefed with the project's objective, tracks and decisions, which it can write.
 */
int charter_check_steering(const Request *request, const Mission *mission, bool with_words, Error *error);
/* For a call that names a project by the way: a token finds none but those that it reaches. */
int charter_check_slug(Request *request, Error *error);

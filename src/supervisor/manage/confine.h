/* Keeps a call that came through an MCP server to the projects that the user gave it. */
#pragma once

#include "src/supervisor/request.h"

/* Refuses if the request has `confined_to`, and its sandbox lies elsewhere. */
int confine_request(const Request *request, Error *error);

/* The catalog over HTTP. A request's arguments come from its path, its query, its body and its headers. */
#pragma once

#include "src/catalog/protocol.h"
#include "src/http/server/service.h"

#define API_PREFIX "/api/v1/"
#define API_BODY_MAX PROTOCOL_REQUEST_MAX

/* The `data` of an endpoint that stands for one operation. A parameter of its path is the argument of that name. */
typedef struct Resource {
	OperationId operation;
	const char *parameter; /* one that stands for another argument, if there is such */
	const char *argument;
} Resource;

/* False for what only `ephrun` itself does, and for what this build lacks. */
bool api_has(const Operation *operation);
/* Whether a caller may give this argument. */
bool api_takes(const Argument *argument);
/* The parameter of @endpoint's path that gives @argument, or NULL. */
const char *api_path_parameter(const Endpoint *endpoint, const Argument *argument);
/* The `serve` of an endpoint that has a Resource. */
void api_serve_resource(Exchange *exchange);
/* The arguments in the body, if the API takes them all. */
Json *api_read_body(const Exchange *exchange, const Operation *operation, Error *error);

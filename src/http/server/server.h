/* What the files of the server itself share, besides service.h. */
#pragma once

#include "src/http/server/service.h"

/* See src/http/protocol.h. */
const Json *server_order(void);
/* In turn; NULL past the end. */
const Service *server_service(size_t index);

extern const Service api_service;
extern const Service rest_service;
extern const Service openapi_service;
extern const Service metrics_service;

#define SERVICES_FOREACH(service)                                                 \
	for (const Service *service = server_service(0); service; service = NULL) \
		for (size_t service##_index = 0; (service = server_service(service##_index)); service##_index++)

#define ENDPOINTS_FOREACH(endpoint, service) \
	for (const Endpoint *endpoint = (service)->endpoints; endpoint && endpoint->path; endpoint++)

/* For /metrics. */
typedef struct Figures {
	int64_t connections;
	int64_t requests;
	int64_t answers[5]; /* 1xx to 5xx */
	int64_t stalled;
	int64_t evicted;
	int64_t turned_away;
	int64_t started_seconds;
} Figures;

extern Figures figures;

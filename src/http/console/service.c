/* Serves the console's files. They hold no secret, so they need no token; all that the console shows does. */
#include <inttypes.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/http/console/assets.h"
#include "src/http/server/service.h"

/* Trusted Types with no policy at all: the browser then refuses every way of making markup or code from a string. */
#define POLICY                                                                                          \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "                                 \
	"require-trusted-types-for 'script'; trusted-types 'none'"

static const struct {
	const char *suffix;
	const char *type;
} media_types[] = {
	{ ".html", "text/html; charset=utf-8" },
	{ ".js", "text/javascript; charset=utf-8" },
	{ ".css", "text/css; charset=utf-8" },
	{ ".svg", "image/svg+xml" },
};

static const char *media_type(const Asset *asset)
{
	for (size_t i = 0; i < ARRAY_SIZE(media_types); i++)
		if (text_ends_with(asset->path, media_types[i].suffix))
			return media_types[i].type;
	return "application/octet-stream";
}

/* The browser asks each time whether its copy still holds, so an upgrade never leaves it a mix of versions. */
static void reply_with(Exchange *exchange, const Asset *asset)
{
	const char *held = exchange_header(exchange, "If-None-Match");
	char tag[sizeof("\"0123456789abcdef\"")];

	snprintf(tag, sizeof(tag), "\"%016" PRIx64 "\"", hash_bytes(HASH_START, asset->data, asset->size));
	exchange_set_header(exchange, "ETag", "%s", tag);
	exchange_set_header(exchange, "Cache-Control", "no-cache");
	exchange_set_header(exchange, "Content-Security-Policy", POLICY);
	exchange_set_header(exchange, "Cross-Origin-Opener-Policy", "same-origin");
	/* libmicrohttpd leaves out the body of a 304, and keeps its length. */
	exchange_reply_static(exchange, held && strstr(held, tag) ? 304 : 200, media_type(asset),
			      (const char *)asset->data, asset->size);
}

static void serve_asset(Exchange *exchange)
{
	const char *path = exchange->endpoint->data ? exchange->endpoint->data : exchange_parameter(exchange, "path");

	for (const Asset *asset = console_assets; asset->path; asset++)
		if (text_equal(asset->path, path)) {
			reply_with(exchange, asset);
			return;
		}
	exchange_refuse(exchange, 404, ERROR_NOT_FOUND, "the console has no such file; its page is /");
}

static const Endpoint endpoints[] = {
	{ .method = "GET", .path = "/", .serve = serve_asset, .anonymous = true, .data = "index.html" },
	{ .method = "GET", .path = "/console/{path...}", .serve = serve_asset, .anonymous = true },
	{ 0 },
};

const Service console_service = { .name = "console", .endpoints = endpoints };

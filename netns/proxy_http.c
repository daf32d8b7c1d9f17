#include "netns/proxy_http.h"

#include <ctype.h>
#include <stdio.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define TOKEN_CHARACTERS "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define CHUNK_MAX (UINT64_C(1) << 48)

/* These concern one hop, or are written anew. */
static const char *const dropped_fields[] = {
	"Connection", "Host", "Keep-Alive", "Max-Forwards", "Proxy-Authorization", "Proxy-Connection", "TE", "Upgrade",
};

bool authority_parse(const char *text, uint16_t default_port, Authority *authority)
{
	bool bracketed = text[0] == '[';
	const char *end = strchrnul(text, bracketed ? ']' : ':');
	_cleanup_free_ char *host = xstrndup(text + bracketed, (size_t)(end - text) - bracketed);
	Address address;

	if (bracketed && (!*end++ || !strchr(host, ':')))
		return false;
	authority->port = default_port;
	if (*end ? *end != ':' || !port_parse(end + 1, &authority->port) : default_port == 0)
		return false;
	if (!address_parse(host, &address))
		return host_name_parse(host, &authority->host);
	snprintf(authority->host.text, sizeof(authority->host.text), "%s", address_format(&address).text);
	return true;
}

Authority authority_of(const Destination *destination)
{
	Authority authority = { .port = destination->port };

	snprintf(authority.host.text, sizeof(authority.host.text), "%s",
		 destination->name ? destination->name : address_format(destination->address).text);
	return authority;
}

char *authority_format(const Authority *authority, uint16_t default_port)
{
	Buffer text = { 0 };

	buffer_printf(&text, strchr(authority->host.text, ':') ? "[%s]" : "%s", authority->host.text);
	if (authority->port != default_port)
		buffer_printf(&text, ":%u", authority->port);
	return buffer_take(&text);
}

void http_request_clear(HttpRequest *request)
{
	free(request->method);
	free(request->path);
	buffer_clear(&request->fields);
	*request = (HttpRequest){ 0 };
}

size_t http_head_size(const char *data, size_t size)
{
	for (size_t i = 1; i < size; i++)
		if (data[i] == '\n' && (data[i - 1] == '\n' || (i > 1 && data[i - 1] == '\r' && data[i - 2] == '\n')))
			return i + 1;
	return 0;
}

static bool is_dropped(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(dropped_fields); i++)
		if (strcasecmp(name, dropped_fields[i]) == 0)
			return true;
	return false;
}

static bool is_token(const char *text)
{
	return text[0] && !text[strspn(text, TOKEN_CHARACTERS)];
}

static int parse_target(const char *target, HttpRequest *request, Error *error)
{
	static const char scheme[] = "http://";

	if (text_equal(request->method, "CONNECT")) {
		if (!authority_parse(target, 0, &request->authority))
			return error_set(error, ERROR_USAGE, "CONNECT takes HOST:PORT");
		return 0;
	}
	if (target[0] != '/') {
		if (strncasecmp(target, scheme, strlen(scheme)) != 0)
			return error_set(error, ERROR_USAGE, "only http:// is passed on; use CONNECT for the rest");
		target += strlen(scheme);
		_cleanup_free_ char *authority = xstrndup(target, strcspn(target, "/?"));

		if (!authority_parse(authority, HTTP_PORT, &request->authority))
			return error_set(error, ERROR_USAGE, "the URL has no valid host");
		target += strlen(authority);
	}
	request->path = xasprintf("%s%s", target[0] == '/' ? "" : "/", target);
	return 0;
}

static int parse_request_line(char *line, HttpRequest *request, Error *error)
{
	const char *method = strsep(&line, " ");
	const char *target = strsep(&line, " ");

	request->old_version = text_equal(line, "HTTP/1.0");
	if (!target || !is_token(method) || strchr(target, '\t') ||
	    !(request->old_version || text_equal(line, "HTTP/1.1")))
		return error_set(error, ERROR_USAGE, "this is no HTTP/1 request");
	/* Its answer repeats the request, with the credentials of an upstream proxy. */
	if (strcasecmp(method, "TRACE") == 0)
		return error_set(error, ERROR_USAGE, "TRACE is not passed on");
	request->method = xstrdup(method);
	return parse_target(target, request, error);
}

static bool parse_framing(const char *name, const char *value, HttpRequest *request, bool *framed)
{
	bool counted = strcasecmp(name, "Content-Length") == 0;
	int64_t length;

	if (!counted && strcasecmp(name, "Transfer-Encoding") != 0)
		return true;
	if (TAKE(*framed, true))
		return false;
	if (!counted) {
		request->body.state = HTTP_BODY_CHUNK_START;
		return !request->old_version && strcasecmp(value, "chunked") == 0;
	}
	if (value[0] == '-' || !parse_integer(value, &length))
		return false;
	request->body = (HttpBody){ .state = length ? HTTP_BODY_COUNTED : HTTP_BODY_DONE, .left = (uint64_t)length };
	return true;
}

static int parse_field(char *value, HttpRequest *request, bool *framed, Error *error)
{
	const char *name = strsep(&value, ":");

	if (!value || !is_token(name))
		return error_set(error, ERROR_USAGE, "a header line is malformed");
	value += strspn(value, " \t");
	for (size_t length = strlen(value); length > 0 && isblank((unsigned char)value[length - 1]); length--)
		value[length - 1] = '\0';
	if (!parse_framing(name, value, request, framed))
		return error_set(error, ERROR_USAGE, "the length of the body is unclear");
	if (!is_dropped(name))
		buffer_printf(&request->fields, "%s: %s\r\n", name, value);
	return 0;
}

static bool has_stray_control(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)head[i]) && head[i] != '\t' && head[i] != '\n' &&
		    !(head[i] == '\r' && i + 1 < size && head[i + 1] == '\n'))
			return true;
	return false;
}

int http_request_parse(const char *head, size_t size, HttpRequest *request, Error *error)
{
	_cleanup_free_ char *copy = xstrndup(head, size);
	char *rest;
	char *line = strtok_r(copy, "\r\n", &rest);
	bool framed = false;

	if (!line || has_stray_control(head, size))
		return error_set(error, ERROR_USAGE, "this is no HTTP/1 request");
	if (parse_request_line(line, request, error) < 0)
		return -1;
	while ((line = strtok_r(NULL, "\r\n", &rest)))
		if (parse_field(line, request, &framed, error) < 0)
			return -1;
	return 0;
}

void http_request_write(const HttpRequest *request, const Authority *to, const char *proxy_fields, Buffer *out)
{
	_cleanup_free_ char *host = authority_format(to, HTTP_PORT);

	buffer_printf(out, "%s ", request->method);
	if (proxy_fields)
		buffer_printf(out, "http://%s", host);
	buffer_printf(out, "%s HTTP/1.%d\r\nHost: %s\r\n%s%sConnection: close\r\n\r\n", request->path,
		      !request->old_version, host, proxy_fields ?: "", buffer_text(&request->fields));
}

static bool take_size(HttpBody *body, unsigned char byte)
{
	if (body->state == HTTP_BODY_CHUNK_SIZE && (byte == '\r' || (byte == ';' && body->annotated))) {
		body->state = byte == ';' ? HTTP_BODY_CHUNK_TEXT : HTTP_BODY_CHUNK_LINE_END;
		return true;
	}
	body->state = HTTP_BODY_CHUNK_SIZE;
	body->left = body->left * 16 + (uint64_t)(isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
	return isxdigit(byte) && body->left < CHUNK_MAX;
}

/*
 * One byte of what stands between the data of chunks. Every reader finds the same lines in it, since only CRLF ends
 * one. A trailer must begin with "NAME:", so one that expects none cannot take it for a request or an answer.
 */
static bool take_framing(HttpBody *body, unsigned char byte)
{
	bool fits_name = byte && strchr(TOKEN_CHARACTERS, byte);

	switch (body->state) {
	case HTTP_BODY_CHUNK_START:
	case HTTP_BODY_CHUNK_SIZE:
		return take_size(body, byte);
	case HTTP_BODY_CHUNK_TEXT:
		body->state = byte == '\r' ? HTTP_BODY_CHUNK_LINE_END : HTTP_BODY_CHUNK_TEXT;
		return !iscntrl(byte) || byte == '\t' || byte == '\r';
	case HTTP_BODY_CHUNK_LINE_END:
		body->last_chunk = body->left == 0;
		body->state = body->last_chunk ? HTTP_BODY_CHUNK_CR : HTTP_BODY_CHUNK_DATA;
		return byte == '\n';
	case HTTP_BODY_TRAILER_NAME:
		body->state = byte == ':' ? HTTP_BODY_CHUNK_TEXT : HTTP_BODY_TRAILER_NAME;
		return fits_name || byte == ':';
	case HTTP_BODY_CHUNK_CR:
		body->state = byte == '\r' ? HTTP_BODY_CHUNK_LF : HTTP_BODY_TRAILER_NAME;
		return byte == '\r' || (body->annotated && body->last_chunk && fits_name);
	default:
		body->state = body->last_chunk ? HTTP_BODY_DONE : HTTP_BODY_CHUNK_START;
		return byte == '\n';
	}
}

ssize_t http_body_take(HttpBody *body, const char *data, size_t size)
{
	size_t taken = 0;

	while (taken < size && body->state != HTTP_BODY_DONE) {
		if (body->state == HTTP_BODY_COUNTED || body->state == HTTP_BODY_CHUNK_DATA) {
			size_t run = MIN(size - taken, body->left);

			taken += run;
			body->left -= run;
			if (body->left == 0)
				body->state = body->state == HTTP_BODY_COUNTED ? HTTP_BODY_DONE : HTTP_BODY_CHUNK_CR;
		} else if (!take_framing(body, (unsigned char)data[taken++])) {
			return -1;
		}
	}
	return (ssize_t)taken;
}

int http_answer_status(const char *head, size_t size)
{
	_cleanup_free_ char *start = xstrndup(head, MIN(size, strlen("HTTP/1.1 200")));
	const char *digits = text_after(start, "HTTP/1.1 ") ?: text_after(start, "HTTP/1.0 ");
	int64_t status;

	return digits && parse_integer(digits, &status) && status >= 100 ? (int)status : -1;
}

void http_answer_write(const char *status, const char *text, Buffer *out)
{
	buffer_printf(out,
		      "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
		      "Connection: close\r\n\r\n%s",
		      status, strlen(text), text);
}

void http_answer_write_closing(const char *head, size_t size, Buffer *out)
{
	_cleanup_free_ char *copy = xstrndup(head, size);
	char *rest;

	for (char *line = strtok_r(copy, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
		_cleanup_free_ char *name = xstrndup(line, strcspn(line, ":"));

		if (!is_dropped(name))
			buffer_printf(out, "%s\r\n", line);
	}
	buffer_append_text(out, "Connection: close\r\n\r\n");
}

#include "src/http/share/router/message.h"

#include <ctype.h>
#include <stdio.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define TOKEN_CHARACTERS "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BLANKS " \t"
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum {
	STATUS_SWITCHING = 101,
	STATUS_OK = 200,
	STATUS_NO_CONTENT = 204,
	STATUS_NOT_MODIFIED = 304,
};

static bool is_secure(const Face *face)
{
	return text_after(face->origin, "https://");
}

static const char *public_host(const Face *face)
{
	return text_after(face->origin, is_secure(face) ? "https://" : "http://");
}

bool face_authority(const Face *face, Authority *authority)
{
	return public_host(face) &&
	       authority_parse(public_host(face), is_secure(face) ? HTTPS_PORT : HTTP_PORT, authority);
}

void head_clear(Head *head)
{
	free(head->text);
	free(head->items);
	*head = (Head){ 0 };
}

static bool is_token(const char *text)
{
	return text[0] && !text[strspn(text, TOKEN_CHARACTERS)];
}

static bool is_named(const HeadField *field, const char *const *names)
{
	while (*names && strcasecmp(field->name, *names) != 0)
		names++;
	return *names;
}

static bool is_for_one_hop(const HeadField *field)
{
	return is_named(field, NAMES("Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "TE",
				     "Upgrade", "HTTP2-Settings"));
}

static bool is_framing(const HeadField *field)
{
	return is_named(field, NAMES("Content-Length", "Transfer-Encoding"));
}

/* Whether a field of that name has @word in its list. */
static bool lists(const Head *head, const char *name, const char *word)
{
	ARRAY_FOREACH(field, head)
		for (const char *at = field->value; strcasecmp(field->name, name) == 0 && *at;) {
			size_t length = strcspn(at, "," BLANKS);

			if (length == strlen(word) && strncasecmp(at, word, length) == 0)
				return true;
			at += MAX(length, 1);
		}
	return false;
}

static bool take_framing(Head *head, const HeadField *field)
{
	int64_t length;

	if (TAKE(head->framed, true))
		return false;
	if (strcasecmp(field->name, "Transfer-Encoding") == 0) {
		head->body = (HttpBody){ .state = HTTP_BODY_CHUNK_START, .annotated = true };
		return strcasecmp(field->value, "chunked") == 0;
	}
	if (field->value[0] == '-' || !parse_integer(field->value, &length))
		return false;
	head->body = (HttpBody){ .state = length ? HTTP_BODY_COUNTED : HTTP_BODY_DONE, .left = (uint64_t)length };
	return true;
}

static bool take_field(Head *head, char *value)
{
	const char *name = strsep(&value, ":");

	if (!value || !is_token(name))
		return false;
	value += strspn(value, BLANKS);
	for (size_t length = strlen(value); length > 0 && isblank((unsigned char)value[length - 1]); length--)
		value[length - 1] = '\0';
	HeadField *field = ARRAY_PUSH(head);

	*field = (HeadField){ name, value };
	return !is_framing(field) || take_framing(head, field);
}

/* Small servers end their lines with a bare LF. In a request, the proxy before us may have read that otherwise. */
static bool has_stray_control(const char *data, size_t size, bool bare_ends)
{
	for (size_t i = 0; i < size; i++) {
		bool ends_line = data[i] == '\r' ? i + 1 < size && data[i + 1] == '\n'
						 : data[i] == '\n' && (bare_ends || (i > 0 && data[i - 1] == '\r'));

		if (iscntrl((unsigned char)data[i]) && data[i] != '\t' && !ends_line)
			return true;
	}
	return false;
}

/* Gives the first line. */
static char *head_parse(const char *data, size_t size, bool bare_ends, Head *head)
{
	char *rest;

	if (has_stray_control(data, size, bare_ends))
		return NULL;
	head->text = xstrndup(data, size);
	char *first = strtok_r(head->text, "\r\n", &rest);
	for (char *line; first && (line = strtok_r(NULL, "\r\n", &rest));)
		if (!take_field(head, line))
			return NULL;
	return first;
}

static bool is_chunked(const Head *head)
{
	return head->body.state == HTTP_BODY_CHUNK_START;
}

static bool find_host(Question *question)
{
	Authority authority;
	size_t count = 0;

	ARRAY_FOREACH(field, &question->head)
		if (strcasecmp(field->name, "Host") == 0 &&
		    (count++ > 0 || !authority_parse(field->value, HTTP_PORT, &authority)))
			return false;
	if (count > 0)
		question->host = authority.host;
	return count > 0;
}

bool question_parse(const char *data, size_t size, Question *question)
{
	Head *head = &question->head;
	char *line = head_parse(data, size, false, head);

	question->method = strsep(&line, " ");
	question->target = strsep(&line, " ");
	question->old_version = text_equal(line, "HTTP/1.0");
	if (!question->old_version && !text_equal(line, "HTTP/1.1"))
		return false;
	/* A whole URL as the target would name a second host, and the answer to CONNECT has no framing. */
	if (!is_token(question->method) || strcasecmp(question->method, "CONNECT") == 0 || question->target[0] != '/' ||
	    strchr(question->target, '\t') || (question->old_version && is_chunked(head)))
		return false;
	question->closing = question->old_version || lists(head, "Connection", "close");
	question->websocket = text_equal(question->method, "GET") && !question->old_version &&
			      head->body.state == HTTP_BODY_DONE && lists(head, "Connection", "upgrade") &&
			      lists(head, "Upgrade", "websocket");
	return find_host(question);
}

bool answer_parse(const char *data, size_t size, const Question *question, Answer *answer)
{
	const size_t status_size = strlen("HTTP/1.1 200");
	Head *head = &answer->head;
	const char *line = head_parse(data, size, true, head);

	if (!line || (answer->status = http_answer_status(line, strlen(line))) < 0 ||
	    (line[status_size] && line[status_size] != ' '))
		return false;
	answer->reason = line + status_size + strspn(line + status_size, " ");
	if (answer->status == STATUS_SWITCHING && !question->websocket)
		return false;
	if (answer->status < STATUS_OK || answer->status == STATUS_NO_CONTENT ||
	    answer->status == STATUS_NOT_MODIFIED || text_equal(question->method, "HEAD"))
		head->body = (HttpBody){ 0 };
	else
		answer->closing = !head->framed;
	return !question->old_version || !is_chunked(head);
}

/* Servers that turn fields into variables read '_' as '-'. */
static bool speaks_of_proxies(const HeadField *field)
{
	_cleanup_free_ char *name = xstrdup(field->name);

	for (char *at = name; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return text_after(name, "x-forwarded-") || text_equal(name, "forwarded") || text_equal(name, "x-real-ip");
}

static void write_forwarded(const Question *question, const Face *face, const Peer *peer, Buffer *out)
{
	const char *visitor = peer->address.text;
	Authority authority = { 0 };

	ARRAY_FOREACH(field, &question->head)
		if (peer->local && strcasecmp(field->name, "X-Forwarded-For") == 0)
			visitor = field->value;
	if (*visitor)
		buffer_printf(out, "X-Forwarded-For: %s\r\n", visitor);
	face_authority(face, &authority);
	buffer_printf(out, "X-Forwarded-Host: %s\r\nX-Forwarded-Port: %u\r\nX-Forwarded-Proto: %s\r\n",
		      public_host(face), authority.port, is_secure(face) ? "https" : "http");
}

void question_write(const Question *question, const Face *face, const Peer *peer, Buffer *out)
{
	buffer_printf(out, "%s %s HTTP/1.%d\r\n", question->method, question->target, !question->old_version);
	/* Development servers refuse any other name, for fear of DNS rebinding. */
	if (face->keep_host)
		buffer_printf(out, "Host: %s\r\n", public_host(face));
	else
		buffer_printf(out, "Host: localhost:%u\r\n", face->port);
	ARRAY_FOREACH(field, &question->head) {
		/* A WebSocket's server compares it with Host. That of any other site stays, to be refused. */
		bool own_origin = strcasecmp(field->name, "Origin") == 0 && strcasecmp(field->value, face->origin) == 0;

		if (own_origin && question->websocket && !face->keep_host)
			buffer_printf(out, "Origin: http://localhost:%u\r\n", face->port);
		else if (!is_for_one_hop(field) && strcasecmp(field->name, "Host") != 0 && !speaks_of_proxies(field))
			buffer_printf(out, "%s: %s\r\n", field->name, field->value);
	}
	if (lists(&question->head, "TE", "trailers"))
		buffer_append_text(out, "TE: trailers\r\n");
	write_forwarded(question, face, peer, out);
	buffer_append_text(out, question->websocket ? "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
						    : "Connection: close\r\n\r\n");
}

/* The rest of a URL that begins with the server's own idea of its address; or NULL. */
static const char *after_local_origin(const char *url, const Face *face)
{
	ShortText host;
	const char *rest = text_after(url, "http://") ?: text_after(url, "https://");

	snprintf(host.text, sizeof(host.text), "localhost:%u", face->port);
	rest = rest ? text_after(rest, host.text) : NULL;
	return rest && (!*rest || strchr("/?#", *rest)) ? rest : NULL;
}

void answer_write(const Answer *answer, const Face *face, bool closing, Buffer *out)
{
	bool final = answer->status >= STATUS_OK;
	bool may_be_framed = final && answer->status != STATUS_NO_CONTENT;
	bool has_policy = false;

	buffer_printf(out, "HTTP/1.1 %d %s\r\n", answer->status, answer->reason);
	ARRAY_FOREACH(field, &answer->head) {
		const char *path = strcasecmp(field->name, "Location") ? NULL : after_local_origin(field->value, face);

		has_policy |= strcasecmp(field->name, "Referrer-Policy") == 0;
		if (path)
			buffer_printf(out, "Location: %s%s\r\n", face->origin, path);
		else if (!is_for_one_hop(field) && (may_be_framed || !is_framing(field)))
			buffer_printf(out, "%s: %s\r\n", field->name, field->value);
	}
	/* The name is the secret, which a browser would tell to every site that a page links to or loads from. */
	if (final)
		buffer_printf(out, "X-Robots-Tag: noindex\r\n%s%s",
			      has_policy ? "" : "Referrer-Policy: same-origin\r\n",
			      closing ? "Connection: close\r\n" : "");
	if (answer->status == STATUS_SWITCHING)
		buffer_append_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
	buffer_append_text(out, "\r\n");
}

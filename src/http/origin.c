#include "src/http/origin.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static unsigned usual_port(bool secure)
{
	return secure ? 443 : 80;
}

static bool read_ipv6(const char *host, struct in6_addr *address)
{
	if (host[0] != '[' || !text_ends_with(host, "]"))
		return false;
	_cleanup_free_ char *bare = xstrndup(host + 1, strlen(host) - 2);
	return inet_pton(AF_INET6, bare, address) == 1;
}

bool origin_parse_authority(const char *text, bool secure, Origin *origin)
{
	const char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
	size_t length = bracket ? (size_t)(bracket - text) + 1 : strspn(text, NAME_CHARACTERS);
	int64_t port = usual_port(secure);
	struct in6_addr address;

	*origin = (Origin){ .secure = secure };
	if (length == 0 || length > HOST_NAME_LENGTH_MAX)
		return false;
	for (size_t i = 0; i < length; i++)
		origin->host[i] = (char)tolower((unsigned char)text[i]);
	if (text[length] && (text[length] != ':' || !parse_integer(text + length + 1, &port)))
		return false;
	origin->port = (unsigned)port;
	return port > 0 && port <= UINT16_MAX && (!bracket || read_ipv6(origin->host, &address));
}

bool origin_parse(const char *text, Origin *origin)
{
	bool secure = strncasecmp(text, "https://", strlen("https://")) == 0;

	if (!secure && strncasecmp(text, "http://", strlen("http://")) != 0)
		return false;
	text += strlen(secure ? "https://" : "http://");
	_cleanup_free_ char *authority = xstrndup(text, strlen(text) - text_ends_with(text, "/"));
	return origin_parse_authority(authority, secure, origin);
}

char *origin_format(const Origin *origin)
{
	const char *scheme = origin->secure ? "https" : "http";

	if (origin->port == usual_port(origin->secure))
		return xasprintf("%s://%s", scheme, origin->host);
	return xasprintf("%s://%s:%u", scheme, origin->host, origin->port);
}

bool origin_equal(const Origin *a, const Origin *b)
{
	return a->secure == b->secure && a->port == b->port && text_equal(a->host, b->host);
}

bool origin_is_literal(const Origin *origin)
{
	struct in_addr address;

	return origin->host[0] == '[' || text_equal(origin->host, "localhost") ||
	       inet_pton(AF_INET, origin->host, &address) == 1;
}

bool origin_is_loopback(const Origin *origin)
{
	struct in6_addr in6;
	struct in_addr in;

	if (inet_pton(AF_INET, origin->host, &in) == 1)
		return ntohl(in.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return read_ipv6(origin->host, &in6) ? IN6_IS_ADDR_LOOPBACK(&in6) : text_equal(origin->host, "localhost");
}

#include "src/mission/broker/url.h"

#include "src/base/memory.h"
#include "src/base/text.h"

bool is_printable(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

bool url_parse(const char *text, Url *url)
{
	const char *secure = text_after(text, "https://");
	const char *start = secure ?: text_after(text, "http://");

	if (!start || !is_printable(text) || strchr(text, ' '))
		return false;
	url->path = start + strcspn(start, "/");
	_cleanup_free_ char *authority = xstrndup(start, (size_t)(url->path - start));
	return !strpbrk(authority, "@?#\\%") && authority_parse(authority, secure ? 443 : 80, &url->authority);
}

bool hosts_include(const StringList *hosts, const Authority *server)
{
	ARRAY_FOREACH(host, hosts) {
		Authority named;

		if (authority_parse(*host, server->port, &named) && named.port == server->port &&
		    text_equal(named.host.text, server->host.text))
			return true;
	}
	return false;
}

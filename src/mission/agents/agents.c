#include "src/mission/agents/agents.h"

#include "src/mission/events.h"
#include "src/supervisor/agent/agent.h"

struct Stream {
	int unused;
};

int agents_add_terms(Request *request, const Profile *profile, Terms *terms, Error *error)
{
	return profile->built_in ? 0 : agent_add_network(request, profile, terms, error);
}

void agents_find_provider(_unused_ const Request *request, _unused_ const Profile *profile,
			  _unused_ OwnProvider *provider)
{
}

int agents_prepare(Request *request, const Turn *turn, StringList *argv, StringList *granted, Error *error)
{
	if (agent_command(request, turn->profile, &turn->session->terms, argv, error) < 0)
		return -1;
	strlist_add(argv, turn->prompt);
	if (!turn->profile->built_in)
		agent_variables(request, turn->profile, granted);
	return 0;
}

void news_clear(News *news)
{
	json_free(news->events);
	free(news->conversation);
	free(news->question);
	free(news->fault);
}

Stream *stream_new(_unused_ const Profile *profile)
{
	return xcalloc(1, sizeof(Stream));
}

void stream_free(Stream *stream)
{
	free(stream);
}

void stream_read(_unused_ Stream *stream, const char *line, size_t size, News *news)
{
	if (size > 0)
		json_set_string(json_append(news->events, event_new("message", line)), "role", "assistant");
}

void stream_end(_unused_ Stream *stream, News *news)
{
	news->concluded = true;
}

bool stream_is_between(_unused_ const Stream *stream)
{
	return true;
}

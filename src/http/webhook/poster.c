#include "src/http/webhook/poster.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "netns/upstream.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/helper.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/http/webhook/protocol.h"
#include "src/supervisor/settings.h"

/* Beyond the order's own limit, for the program to start and answer. */
#define GRACE_MS (30 * SECOND_MS)
#define LOOPBACK_HOSTS "localhost,127.0.0.1,127.0.0.0/8,::1"

static const char *find_in_either_case(const StringList *variables, const char *name)
{
	_cleanup_free_ char *upper = xstrdup(name);

	for (char *at = upper; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return strlist_find_variable(variables, name) ?: strlist_find_variable(variables, upper);
}

/* It gets only the variables that say which certificates to trust and which proxy to use. The settings come first. */
static void choose_environment(const Supervisor *supervisor, StringList *environment)
{
	Error ignored;
	_cleanup_settings_ Settings *settings = settings_load(supervisor->instance.settings_path, NULL, &ignored);

	helper_pass_trust(environment, &supervisor->environment);
	for (const char *const *name = upstream_variables; *name; name++) {
		const char *value = (settings ? strlist_find_variable(&settings->upstream, *name) : NULL)
					    ?: find_in_either_case(&supervisor->environment, *name);

		if (text_equal(*name, "no_proxy") && !text_equal(value, "*"))
			strlist_take(environment, xasprintf("no_proxy=" LOOPBACK_HOSTS ",%s", value ?: ""));
		else if (value)
			strlist_take(environment, xasprintf("%s=%s", *name, value));
	}
}

static int start(Poster *poster, const Supervisor *supervisor, Error *error)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };
	pid_t pid = 0;

	choose_environment(supervisor, &environment);
	int socket = helper_start(POST_PROGRAM, &environment, &pid, error);
	if (socket < 0)
		return -1;
	*poster = (Poster){ pid, socket };
	return 0;
}

void poster_end(Poster *poster)
{
	pid_t pid = TAKE(poster->pid, 0);

	if (!pid)
		return;
	close_fd(&poster->socket);
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

static Json *exchange(const Poster *poster, const Json *order, int stop, Error *error)
{
	struct pollfd watched[] = { { .fd = poster->socket, .events = POLLIN }, { .fd = stop, .events = POLLIN } };
	int limit_ms = (int)(json_get_integer(order, "timeout_ms") + GRACE_MS);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	char packet[4096];
	ssize_t size = 0;

	json_write(&text, order);
	if (socket_send(poster->socket, text.data, text.size, NULL) >= 0 &&
	    TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), limit_ms)) > 0 && watched[0].revents)
		size = socket_receive(poster->socket, packet, sizeof(packet), NULL);
	if (size > 0)
		return json_parse(packet, (size_t)size, error);
	error_set(error, watched[1].revents ? ERROR_CANCELLED : ERROR_FAILED, "%s did not answer", POST_PROGRAM);
	return NULL;
}

Json *poster_call(Poster *poster, const Supervisor *supervisor, const Json *order, int stop, Error *error)
{
	if (!poster->pid && start(poster, supervisor, error) < 0)
		return NULL;
	Json *answer = exchange(poster, order, stop, error);
	if (!answer)
		poster_end(poster);
	return answer;
}

/* Joins the feed and the webhooks to the supervisor. */
#include "src/supervisor/extension.h"

#include "src/http/events/feed.h"
#include "src/http/webhook/operations.h"
#include "src/http/webhook/sender.h"

static void open_webhooks(Supervisor *supervisor)
{
	senders_open(supervisor);
	feed_open(supervisor);
}

const Extension webhook_extension = {
	.routes = (const Route *const[]){ feed_routes, webhook_routes, NULL },
	.open = open_webhooks,
	.recover = feed_recover,
	.examine = feed_examine,
	.stop = senders_stop,
	.close = feed_close,
};

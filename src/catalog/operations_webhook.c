/* Webhooks, and the feed of events that they and the HTTP API's stream come from. */
#include "src/base/clock.h"
#include "src/catalog/declare.h"

/* clang-format off */

#define SINCE_1970 "In milliseconds since 1970."
#define WEBHOOK_WORD { "id", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ID", .help = "The webhook." }

static const Field webhook_fields[] = {
	{ "id", VALUE_STRING, .help = "Its id." },
	{ "url", VALUE_STRING, .help = "Where events go." },
	{ "encrypted", VALUE_BOOLEAN, .help = "The URL is https." },
	{ "events", VALUE_STRING, .list = true, .help = "The names that it wants; empty for all." },
	{ "sandbox_id", VALUE_STRING, .optional = true, .help = "The only sandbox whose events it gets." },
	{ "tenant", VALUE_STRING, .optional = true, .help = "The only tenant whose events it gets." },
	{ "created_ms", VALUE_INTEGER, .help = SINCE_1970 },
	{ "timeout_ms", VALUE_INTEGER, .help = "For one attempt." },
	{ "backoff_ms", VALUE_INTEGER, .help = "The wait after a first failure." },
	{ "retry_for_ms", VALUE_INTEGER, .help = "How long a delivery is tried." },
	{ "queue_max", VALUE_INTEGER, .help = "How many deliveries may wait." },
	{ "state", VALUE_STRING, .help = "active; failing if its last attempt failed; or disabled, by an answer of 410." },
	{ "fault", VALUE_STRING, .optional = true, .help = "Why its last attempt failed." },
	{ "pending", VALUE_INTEGER, .help = "Deliveries that wait." },
	{ "failed", VALUE_INTEGER, .help = "Deliveries that were given up, and can be retried." },
	END,
};

static const Field delivery_fields[] = {
	{ "id", VALUE_STRING, .help = "Its webhook-id header." },
	{ "event", VALUE_STRING, .help = "The event's name." },
	{ "state", VALUE_STRING, .help = "pending, delivered or failed." },
	{ "queued_ms", VALUE_INTEGER, .help = SINCE_1970 },
	{ "attempts", VALUE_INTEGER, .help = "Since it was queued." },
	{ "attempted_ms", VALUE_INTEGER, .optional = true, .help = "When the last one ended." },
	{ "next_attempt_ms", VALUE_INTEGER, .optional = true, .help = "If it is pending: no sooner than this." },
	{ "status", VALUE_INTEGER, .optional = true, .help = "Of the last answer." },
	{ "fault", VALUE_STRING, .optional = true, .help = "Why the last attempt failed, or why it was given up." },
	END,
};

const Operation webhook_operations[] = {
	{
		OPERATION_WEBHOOK_ADD, "webhook.add", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Send events to a URL, signed",
		.help = "From now on each event that matches is POSTed there, signed as Standard Webhooks specifies, and "
			"tried again until it is accepted. The secret is shown only this once.",
		.arguments = ARGUMENTS(
			{ "url", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "URL",
			  .help = "https://..., or http://... to send them unencrypted." },
			{ "events", VALUE_STRING, .list = true, .flag = "event", .placeholder = "NAME",
			  .help = "Only events of this name; * stands for any text, as in mission.*." },
			{ "sandbox_id", VALUE_STRING, .flag = "sandbox", .placeholder = "ID", .excludes = "tenant",
			  .help = "Only this sandbox's events." },
			{ "tenant", VALUE_STRING, .flag = "tenant", .placeholder = "NAME",
			  .help = "Only the events of this tenant's sandboxes." },
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", .positive = true,
			  .maximum = 5 * MINUTE_MS, .help = "For one attempt; 15s unless given." },
			{ "backoff_ms", VALUE_DURATION, .flag = "backoff", .placeholder = "TIME", .positive = true,
			  .maximum = HOUR_MS, .help = "The wait after a first failure, which doubles up to an hour; 5s unless given." },
			{ "retry_for_ms", VALUE_DURATION, .flag = "retry-for", .placeholder = "TIME", .positive = true,
			  .maximum = 30 * DAY_MS, .help = "Give a delivery up after so long; 3d unless given." },
			{ "queue_max", VALUE_INTEGER, .flag = "queue", .placeholder = "N", .positive = true, .maximum = 100000,
			  .help = "Give the oldest up when more than so many wait; 10000 unless given." }),
		.result = FIELDS(
			{ "webhook", VALUE_OBJECT, .fields = webhook_fields, .help = "The new webhook." },
			{ "secret", VALUE_STRING, .optional = true,
			  .help = "whsec_..., for the receiver. A repeat with the same idempotency key does not have it." },
			MUTATED),
	},
	{
		OPERATION_WEBHOOK_LS, "webhook.ls", GROUP_MANAGEMENT, .global = true,
		.summary = "List webhooks",
		.help = "Each with what waits for it, and why its last attempt failed. No command shows a secret again.",
		.result = FIELDS(OBJECTS("webhooks", webhook_fields, "Oldest first."), WARNINGS),
	},
	{
		OPERATION_WEBHOOK_RM, "webhook.rm", GROUP_MANAGEMENT, .mutates = true, .global = true, .destructive = true,
		.summary = "Remove webhooks",
		.help = "What waits for them is not sent. If any of the ids is unknown, none is removed.",
		.arguments = ARGUMENTS(
			{ "ids", VALUE_STRING, .list = true, .required = true, .form = FORM_WORD, .placeholder = "ID",
			  .help = "A webhook." }),
		.result = FIELDS({ "ids", VALUE_STRING, .list = true, .help = "Those that were removed." }, MUTATED),
	},
	{
		OPERATION_WEBHOOK_LOG, "webhook.log", GROUP_MANAGEMENT, .global = true,
		.summary = "Show a webhook's deliveries",
		.help = "The latest, oldest first. It keeps all that are pending, the last 1,000 that were delivered, and the "
			"last 10,000 that failed.",
		.arguments = ARGUMENTS(
			WEBHOOK_WORD,
			{ "state", VALUE_STRING, .flag = "state", .choices = CHOICES("pending", "delivered", "failed"),
			  .help = "Only those in this state." },
			{ "last_n", VALUE_INTEGER, .flag = "last", .letter = 'n', .placeholder = "COUNT", .positive = true,
			  .maximum = 1000, .help = "How many to give; 50 unless given, and 1000 at most." }),
		.result = FIELDS(OBJECTS("deliveries", delivery_fields, "Oldest first."), OMITTED("earlier ones"), WARNINGS),
	},
	{
		OPERATION_WEBHOOK_RETRY, "webhook.retry", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Send a webhook's deliveries again, now",
		.help = "Queues anew those that are named, or else all that have failed or are pending. They keep their ids. "
			"A webhook that was disabled is active again.",
		.arguments = ARGUMENTS(
			WEBHOOK_WORD,
			{ "deliveries", VALUE_STRING, .list = true, .form = FORM_WORD, .placeholder = "DELIVERY",
			  .help = "An id from 'webhook log'. It may have been delivered." }),
		.result = FIELDS({ "queued", VALUE_INTEGER, .help = "How many deliveries were queued anew." }, MUTATED),
	},
	{
		OPERATION_FEED, "feed", GROUP_OBSERVABILITY, .global = true, .no_command = true,
		.summary = "Read the events of all sandboxes, in one order",
		.help = "The feed begins when it is first used, and keeps the last 100,000 events. Besides those of `events` it "
			"has sandbox.created and sandbox.removed. Without a cursor it starts at the present.",
		.arguments = ARGUMENTS(
			{ "cursor", VALUE_STRING, .flag = "cursor", .placeholder = "CURSOR",
			  .help = "Go on after the answer that gave this cursor; \"0\" is the start of the feed." },
			{ "tenant", VALUE_STRING, .flag = "tenant", .placeholder = "NAME",
			  .help = "Only the events of this tenant's sandboxes." },
			{ "wait_ms", VALUE_DURATION, .flag = "wait", .placeholder = "TIME", .maximum = DAY_MS,
			  .help = "If there is no event yet, wait so long for one." }),
		.result = FIELDS(
			{ "events", VALUE_OBJECT, .list = true, .help = "As `events` gives them, with `sandbox_id`; oldest first." },
			{ "cursors", VALUE_STRING, .list = true, .help = "The cursor after each of them." },
			{ "cursor", VALUE_STRING, .help = "Pass it to get what follows." },
			{ "more", VALUE_BOOLEAN, .help = "More events follow the cursor already." },
			{ "dropped", VALUE_INTEGER, .help = "How many events after the given cursor the feed no longer has." },
			WARNINGS),
	},
	END,
};

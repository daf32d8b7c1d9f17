/*
 * /metrics. A scrape is a row of the caller's own calls, one at a time, so it shows what its token reaches and no more.
 * No label names a session or a mission, since those come and go without end.
 */
#include "src/http/server/api.h"
#include "src/http/server/samples.h"
#include "src/http/server/server.h"

#define MISSIONS_AT_ONCE 1000
#define MEDIA_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A number of a result, as a sample. Tables end with an item that has no member. */
typedef struct Reading {
	const char *member;
	Family family;
} Reading;

typedef struct Scrape {
	Exchange *exchange;
	Samples samples;
	size_t step;
	Json *sandboxes;
	size_t sandbox; /* the next to be asked about */
	char *after; /* the next page */
	int64_t failures;
} Scrape;

typedef struct Step {
	OperationId operation;
	void (*take)(Scrape *scrape, Json *result);
} Step;

/* clang-format off */

static const Reading daemon_readings[] = {
	{ "uptime_ms", { "ephrun_supervisor_uptime_seconds", "How long the supervisor has run.", 3 } },
	{ "cpu_ms", { "ephrun_supervisor_cpu_seconds_total", "Its CPU time, without that of sessions.", 3 } },
	{ "memory_bytes", { "ephrun_supervisor_memory_bytes", "Its resident memory.", 0 } },
	{ "threads", { "ephrun_supervisor_threads", "Its threads.", 0 } },
	{ "descriptors", { "ephrun_supervisor_descriptors", "Its open descriptors.", 0 } },
	{ "jobs_running", { "ephrun_supervisor_jobs_running", "Pieces of work that have a thread.", 0 } },
	{ "jobs_queued", { "ephrun_supervisor_jobs_queued", "Pieces of work that wait for a thread.", 0 } },
	{ 0 },
};

static const Reading operation_readings[] = {
	{ "requests", { "ephrun_operations_total", "Calls answered, from every front end.", 0 } },
	{ "failures", { "ephrun_operation_failures_total", "Those that failed or were refused.", 0 } },
	{ 0 },
};

static const Reading sandbox_readings[] = {
	{ "revision", { "ephrun_revisions_total", "Revisions of head: publishes, undos and syncs.", 0 } },
	{ "layers", { "ephrun_layers", "The layers that head is made of.", 0 } },
	{ 0 },
};

static const Reading session_readings[] = {
	{ "cpu_percent", { "ephrun_sessions_cpu_cores", "The cores that open sessions have lately used.", 2 } },
	{ "memory_bytes", { "ephrun_sessions_memory_bytes", "Their resident memory.", 0 } },
	{ "processes", { "ephrun_sessions_processes", "Their processes.", 0 } },
	{ "disk_bytes", { "ephrun_sessions_disk_bytes", "What their files take.", 0 } },
	{ 0 },
};

static const Reading spend_readings[] = {
	{ "requests", { "ephrun_missions_model_requests", "Answers of models to the missions that are on record.", 0 } },
	{ "input_tokens", { "ephrun_missions_input_tokens", "Their tokens in.", 0 } },
	{ "output_tokens", { "ephrun_missions_output_tokens", "Their tokens out.", 0 } },
	{ "cost_usd_micros", { "ephrun_missions_cost_usd", "Their cost, at the prices in the settings.", 6 } },
	{ 0 },
};

static const Reading project_spend_readings[] = {
	{ "input_tokens", { "ephrun_project_input_tokens_total", "Tokens in, of all that a project's missions have spent.", 0 } },
	{ "output_tokens", { "ephrun_project_output_tokens_total", "Tokens out.", 0 } },
	{ "cost_usd_micros", { "ephrun_project_cost_usd_total", "Their cost, at the prices in the settings.", 6 } },
	{ 0 },
};

static const Reading project_count_readings[] = {
	{ "tasks", { "ephrun_project_tasks", "A project's tracks.", 0 } },
	{ "satisfied", { "ephrun_project_tasks_satisfied", "Those that are satisfied.", 0 } },
	{ "open_decisions", { "ephrun_project_open_decisions", "Its decisions that have no answer.", 0 } },
	{ 0 },
};

static const Family build_family = { "ephrun_build_info", "Always 1; the label has the release.", 0 };
static const Family healthy_family = { "ephrun_healthy", "1 if 'ephrun health' finds no problem.", 0 };
static const Family free_family = { "ephrun_store_free_bytes", "Free on the state directory's file system.", 0 };
static const Family sandboxes_family = { "ephrun_sandboxes", "Sandboxes.", 0 };
static const Family sessions_family = { "ephrun_sessions", "Open sessions.", 0 };
static const Family missions_family = { "ephrun_missions", "Missions that are on record.", 0 };
static const Family failures_family = { "ephrun_scrape_failures", "Calls of this scrape that failed, so that figures are missing.", 0 };

#define ANSWERS(class) \
	{ "ephrun_http_responses_total", "Answers of the HTTP server.", &figures.answers[(class) - 1], "status=\"" #class "xx\"" }
#define DROPPED(member) \
	{ "ephrun_http_dropped_total", "Connections that it ended or refused.", &figures.member, "reason=\"" #member "\"" }

static const Metric own_metrics[] = {
	{ "ephrun_http_start_time_seconds", "When the HTTP server started, since 1970.", &figures.started_seconds, NULL },
	{ "ephrun_http_connections", "Its open connections.", &figures.connections, NULL },
	{ "ephrun_http_requests", "Requests under way, streams among them.", &figures.requests, NULL },
	ANSWERS(2), ANSWERS(3), ANSWERS(4), ANSWERS(5),
	DROPPED(stalled), DROPPED(evicted), DROPPED(turned_away),
	{ 0 },
};

/* clang-format on */

static void read_all_of(Scrape *scrape, const Reading *readings, const Buffer *labels, const Json *object)
{
	for (; readings->member; readings++)
		samples_add(&scrape->samples, &readings->family, buffer_text(labels),
			    json_get_integer(object, readings->member));
}

static void count(Scrape *scrape, const Family *family, const Buffer *base, const char *label, const char *value,
		  int64_t amount)
{
	_cleanup_(buffer_clear) Buffer labels = { 0 };

	buffer_append_text(&labels, buffer_text(base));
	labels_add(&labels, label, value);
	samples_add(&scrape->samples, family, labels.data, amount);
}

static void label_sandbox(Buffer *labels, const Json *sandbox)
{
	labels_add(labels, "sandbox", json_get_string(sandbox, "id"));
	labels_add(labels, "tenant", json_get_string(sandbox, "tenant"));
}

static void take_health(Scrape *scrape, Json *result)
{
	count(scrape, &build_family, &(Buffer){ 0 }, "version", PACKAGE_VERSION, 1);
	samples_add(&scrape->samples, &healthy_family, "", json_get_boolean(result, "ok"));
	if (json_get(result, "free_bytes"))
		samples_add(&scrape->samples, &free_family, "", json_get_integer(result, "free_bytes"));
}

/* Whoever may see the supervisor's own figures may see the server's. */
static void take_daemon(Scrape *scrape, Json *result)
{
	read_all_of(scrape, daemon_readings, &(Buffer){ 0 }, result);
	JSON_FOREACH(operation, json_get(result, "operations")) {
		_cleanup_(buffer_clear) Buffer labels = { 0 };

		labels_add(&labels, "operation", json_get_string(operation, "name"));
		read_all_of(scrape, operation_readings, &labels, operation);
	}
	SERVICES_FOREACH(service)
		for (const Metric *metric = service->metrics; metric && metric->name; metric++)
			samples_add(&scrape->samples, &(Family){ metric->name, metric->help, 0 }, metric->labels ?: "",
				    *metric->value);
}

static void take_sandboxes(Scrape *scrape, Json *result)
{
	scrape->sandboxes = json_detach(result, "sandboxes");
	samples_add(&scrape->samples, &sandboxes_family, "", (int64_t)json_count(scrape->sandboxes));
	JSON_FOREACH(sandbox, scrape->sandboxes) {
		_cleanup_(buffer_clear) Buffer labels = { 0 };

		label_sandbox(&labels, sandbox);
		read_all_of(scrape, sandbox_readings, &labels, sandbox);
	}
}

static void take_sessions(Scrape *scrape, Json *result)
{
	static const char *const states[] = { "running", "idle", "paused", "stopped" };
	_cleanup_(buffer_clear) Buffer labels = { 0 };

	label_sandbox(&labels, json_at(scrape->sandboxes, scrape->sandbox - 1));
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		count(scrape, &sessions_family, &labels, "state", states[i], 0);
	read_all_of(scrape, session_readings, &labels, NULL);
	JSON_FOREACH(session, json_get(result, "sessions")) {
		count(scrape, &sessions_family, &labels, "state", json_get_string(session, "state"), 1);
		read_all_of(scrape, session_readings, &labels, session);
	}
}

static void take_missions(Scrape *scrape, Json *result)
{
	const Argument *status = catalog_find_argument(catalog_get(OPERATION_MISSION_LS), "status");
	const Buffer none = { 0 };

	for (const char *const *choice = status->choices; *choice; choice++)
		count(scrape, &missions_family, &none, "status", *choice, 0);
	read_all_of(scrape, spend_readings, &none, NULL);
	JSON_FOREACH(mission, json_get(result, "missions")) {
		count(scrape, &missions_family, &none, "status", json_get_string(mission, "status"), 1);
		read_all_of(scrape, spend_readings, &none, json_get(mission, "usage"));
	}
}

static void take_projects(Scrape *scrape, Json *result)
{
	JSON_FOREACH(project, json_get(result, "projects")) {
		_cleanup_(buffer_clear) Buffer labels = { 0 };

		labels_add(&labels, "project", json_get_string(project, "slug"));
		labels_add(&labels, "sandbox", json_get_string(project, "sandbox_id"));
		read_all_of(scrape, project_spend_readings, &labels, json_get(project, "usage"));
		read_all_of(scrape, project_count_readings, &labels, json_get(project, "counts"));
	}
}

/* If the first is refused, so is the scrape. Those that a build may lack come last. */
static const Step steps[] = {
	{ OPERATION_HEALTH, take_health },	  { OPERATION_DAEMON, take_daemon },
	{ OPERATION_SANDBOX_LS, take_sandboxes }, { OPERATION_TOP, take_sessions },
	{ OPERATION_MISSION_LS, take_missions },  { OPERATION_PROJECT_LS, take_projects },
};

static void scrape_free(Exchange *exchange)
{
	Scrape *scrape = exchange->context;

	samples_clear(&scrape->samples);
	json_free(scrape->sandboxes);
	free(scrape->after);
	free(scrape);
}

static void finish(Scrape *scrape)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Exchange *exchange = scrape->exchange;

	samples_add(&scrape->samples, &failures_family, "", scrape->failures);
	samples_write(&scrape->samples, &text);
	scrape_free(exchange);
	exchange_reply(exchange, 200, MEDIA_TYPE, text.data, text.size);
}

static AskDone take_answer;

static void go_on(Scrape *scrape)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);

	if (scrape->step < ARRAY_SIZE(steps) && steps[scrape->step].operation == OPERATION_TOP) {
		const Json *sandbox = json_at(scrape->sandboxes, scrape->sandbox++);

		if (sandbox)
			json_set_string(params, "sandbox_id", json_get_string(sandbox, "id"));
		else
			scrape->step++;
	}
	if (scrape->step == ARRAY_SIZE(steps) || !api_has(catalog_get(steps[scrape->step].operation))) {
		finish(scrape);
		return;
	}
	OperationId operation = steps[scrape->step].operation;
	if (operation == OPERATION_MISSION_LS)
		json_set_integer(params, "limit", MISSIONS_AT_ONCE);
	if (scrape->after)
		json_set_string(params, "after", scrape->after);
	exchange_ask(scrape->exchange, &(Question){ operation, params, .done = take_answer, .context = scrape });
}

static void take_answer(void *context, Json *result, Json *failure)
{
	Scrape *scrape = context;
	Exchange *exchange = scrape->exchange;
	ErrorCode code = error_code_from_name(json_get_string(failure, "code"));

	if (failure && scrape->step == 0) {
		scrape_free(exchange);
		exchange_reply_failure(exchange, 0, failure);
		return;
	}
	if (result)
		steps[scrape->step].take(scrape, result);
	else
		scrape->failures += code != ERROR_FORBIDDEN && code != ERROR_NOT_FOUND;
	replace_string(&scrape->after, xstrdup_or_null(json_get_string(result, "next_after")));
	if (!scrape->after && steps[scrape->step].operation != OPERATION_TOP)
		scrape->step++;
	go_on(scrape);
}

static void serve(Exchange *exchange)
{
	Scrape *scrape = xmalloc(sizeof(Scrape));

	*scrape = (Scrape){ .exchange = exchange };
	exchange->context = scrape;
	exchange->gone = scrape_free;
	go_on(scrape);
}

static const Endpoint endpoints[] = {
	{ "GET", "/metrics", serve, .id = "metrics", .summary = "Figures for Prometheus",
	  .help = "It needs the group observability, and shows what the token reaches.", .produces = "text/plain" },
	{ 0 },
};

const Service metrics_service = { .name = "metrics", .endpoints = endpoints, .metrics = own_metrics };

/* What concerns the broker as a whole: the accounts, the requests that it has left, and `model ls`. */
#include "src/mission/broker/broker.h"

#include "src/mission/broker/books.h"
#include "src/mission/broker/models.h"
#include "src/mission/broker/order.h"
#include "src/mission/broker/process.h"
#include "src/mission/broker/protocol.h"

void charter_clear(Charter *charter)
{
	strlist_clear(&charter->repositories);
	free(charter->fallback.protocols);
	free(charter->fallback.url);
	free(charter->fallback.key);
	free(charter->fallback.key_name);
}

int broker_spend(Supervisor *supervisor, AccountKind kind, const char *name, Spend *spend, Error *error)
{
	Db *db;

	*spend = (Spend){ 0 };
	if (broker_find_books(supervisor, &db, error) < 0)
		return -1;
	return db ? books_spend(db, kind, name, spend, error) : 0;
}

void broker_forget(Supervisor *supervisor, AccountKind kind, const char *name)
{
	Error error;
	Db *db;

	if (broker_find_books(supervisor, &db, &error) < 0 || (db && books_forget(db, kind, name, &error) < 0))
		supervisor_log("cannot delete the account of %s: %s", name, error.message);
}

Json *spend_describe(const Spend *spend)
{
	Json *json = json_new(JSON_OBJECT);

	json_set_integer(json, "requests", spend->requests);
	json_set_integer(json, "input_tokens", spend->input_tokens);
	json_set_integer(json, "output_tokens", spend->output_tokens);
	json_set_integer(json, "cost_usd_micros", spend->usd_micros);
	return json;
}

static int send_errand(Supervisor *supervisor, const char *sealed, Error *error)
{
	_cleanup_(broker_call_clear) BrokerCall call = { "errand", .starts = true, .connection = -1 };
	_cleanup_json_ Json *ticket = ticket_unseal(supervisor, sealed, error);

	if (!ticket)
		return -1;
	json_free(json_detach(ticket, "repositories"));
	Json *order = order_draw_up(supervisor, ticket, &(StringList){ 0 }, NULL, error);
	if (!order)
		return -1;
	json_set_string(order, "charter", sealed);
	broker_call_set(&call, "order", order);
	return broker_call(supervisor, &call, error);
}

void broker_examine(Supervisor *supervisor, Findings *findings)
{
	Error error;
	Db *db;

	if (broker_find_books(supervisor, &db, &error) < 0 || (db && db_verify(db, &error) < 0))
		findings_add_records(findings, supervisor->instance.state_directory,
				     BROKER_DIRECTORY "/" BROKER_DATABASE,
				     "budgets then count from nothing, and deferred requests are lost", &error);
}

void broker_recover(Supervisor *supervisor)
{
	_cleanup_(strlist_clear) StringList charters = { 0 };
	Error error;
	Db *db;

	if (broker_find_books(supervisor, &db, &error) < 0 || (db && books_list_charters(db, &charters, &error) < 0))
		supervisor_log("cannot read the deferred requests: %s", error.message);
	ARRAY_FOREACH(sealed, &charters)
		if (send_errand(supervisor, *sealed, &error) < 0)
			supervisor_log("cannot take up a deferred request: %s", error.message);
}

/* The books come first, since no broker may be running, and the next one must not find them. */
void broker_revoke(Supervisor *supervisor, const char *mission)
{
	_cleanup_(broker_call_clear) BrokerCall call = { "revoke", .connection = -1 };
	Error error;
	Db *db;

	broker_call_set(&call, "mission", json_new_string(mission));
	if (broker_find_books(supervisor, &db, &error) < 0 || (db && books_drop_waiting(db, mission, &error) < 0))
		supervisor_log("cannot drop the deferred requests of %s: %s", mission, error.message);
	if (broker_call(supervisor, &call, &error) < 0 && error.code != ERROR_NOT_FOUND)
		supervisor_log("cannot call off the deferred requests of %s: %s", mission, error.message);
}

void broker_shut_down(Supervisor *supervisor)
{
	broker_stop(supervisor);
}

static int op_model_ls(Request *request, Error *error)
{
	_cleanup_(broker_call_clear) BrokerCall call = { "status", .connection = -1 };
	_cleanup_settings_ Settings *settings = missions_settings(request->supervisor, error);
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);
	Json *result = request->result;
	Db *db;

	if (!settings || models_read(request->supervisor, settings, order, error) < 0 ||
	    broker_find_books(request->supervisor, &db, error) < 0)
		return -1;
	Json *providers = json_get(order, "providers");
	for (size_t i = 0; i < providers->count; i++) {
		json_free(json_detach(providers->items[i], "key"));
		json_free(json_detach(providers->items[i], "bearer"));
	}
	json_set_all(result, order);
	json_set(result, "health", json_new(JSON_ARRAY));
	if (broker_call(request->supervisor, &call, error) < 0 && error->code != ERROR_NOT_FOUND)
		return -1;
	json_set_all(result, call.answer);
	Json *queue = json_set(result, "queue", json_new(JSON_ARRAY));
	return db ? books_describe_queue(db, queue, error) : 0;
}

const Route model_routes[OPERATION_COUNT] = {
	[OPERATION_MODEL_LS] = { op_model_ls },
};

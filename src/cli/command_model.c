/* The model gateway: chains, health and the queue. */
#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void show(Report *report, const Table *table, bool *any)
{
	if (table->count == table->columns)
		return;
	if (TAKE(*any, true))
		page_line(&report->out, STYLE_PLAIN, "%s", "");
	page_table(&report->out, table);
}

static void add_price(Table *table, const Json *model, const char *key)
{
	if (field_given(model, key))
		table_add(table, STYLE_PLAIN, "$%g", (double)json_get_integer(model, key) / 1000);
	else
		table_add(table, STYLE_PLAIN, "-");
}

static void tell_models(Report *report, const Json *result, bool *any)
{
	_cleanup_(table_clear) Table table = TABLE("MODEL", "IN", "OUT", "DEFER", "CHAIN");

	JSON_FOREACH(model, json_get(result, "models")) {
		_cleanup_(buffer_clear) Buffer chain = { 0 };

		JSON_FOREACH(link, json_get(model, "chain")) {
			buffer_printf(&chain, "%s%s", chain.size > 0 ? ", " : "", field_text(link, "provider"));
			if (field_given(link, "model"))
				buffer_printf(&chain, " as %s", field_text(link, "model"));
		}
		table_add(&table, STYLE_PLAIN, "%s", field_text(model, "name"));
		add_price(&table, model, "input_usd_millis");
		add_price(&table, model, "output_usd_millis");
		table_add(&table, STYLE_PLAIN, "%s", json_get_boolean(model, "defer") ? "yes" : "no");
		table_add(&table, STYLE_PLAIN, "%s", chain.size > 0 ? chain.data : "the agent's own provider");
	}
	show(report, &table, any);
}

static void tell_providers(Report *report, const Json *result, bool *any)
{
	_cleanup_(table_clear) Table table = TABLE("PROVIDER", "PROTOCOLS", "SECRET", "URL");

	JSON_FOREACH(provider, json_get(result, "providers")) {
		_cleanup_(strlist_clear) StringList protocols = { 0 };

		json_get_strings(provider, "protocols", &protocols);
		_cleanup_free_ char *joined = strlist_join(&protocols, " ");
		table_add(&table, STYLE_PLAIN, "%s", field_text(provider, "name"));
		table_add(&table, STYLE_PLAIN, "%s", joined);
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(provider, "secret") ?: "-");
		table_add(&table, STYLE_PLAIN, "%s", field_text(provider, "url"));
		if (field_given(provider, "fault"))
			report_note(report, "cannot use %s: %s", field_text(provider, "name"),
				    field_text(provider, "fault"));
	}
	show(report, &table, any);
}

static void tell_health(Report *report, const Json *result, bool *any)
{
	_cleanup_(table_clear) Table table = TABLE("PROVIDER", "MODEL", "HEALTH", "COOL-DOWN", "LAST FAULT");

	JSON_FOREACH(health, json_get(result, "health")) {
		const char *state = field_text(health, "state");
		int64_t left_ms = json_get_integer(health, "cool_down_ms");

		table_add(&table, STYLE_PLAIN, "%s", field_text(health, "provider"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(health, "model"));
		table_add(&table, text_equal(state, "healthy") ? STYLE_PLAIN : STYLE_YELLOW, "%s", state);
		table_add(&table, STYLE_PLAIN, "%s", left_ms > 0 ? format_duration(left_ms).text : "-");
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(health, "fault") ?: "-");
	}
	show(report, &table, any);
}

static void tell_queue(Report *report, const Json *result, bool *any)
{
	_cleanup_(table_clear) Table table = TABLE("DEFERRED BY", "MODEL", "STATE", "AGE", "NEXT TRY");

	JSON_FOREACH(item, json_get(result, "queue")) {
		const char *state = field_text(item, "state");
		const ShortText next = format_duration(MAX(json_get_integer(item, "due_ms") - report->now_ms, 0));

		table_add(&table, STYLE_PLAIN, "%s", field_text(item, "mission_id"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(item, "model"));
		table_add(&table, STYLE_PLAIN, "%s", state);
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration(MAX(report->now_ms - json_get_integer(item, "created_ms"), 0)).text);
		table_add(&table, STYLE_PLAIN, "%s", text_equal(state, "waiting") ? next.text : "-");
	}
	show(report, &table, any);
}

static void tell_all(Report *report, const Json *result)
{
	bool any = false;

	tell_models(report, result, &any);
	tell_providers(report, result, &any);
	tell_health(report, result, &any);
	tell_queue(report, result, &any);
	if (any)
		return;
	report_note(report, "your settings name no models, so each agent's own provider serves");
	report_hint(report, "[provider NAME] and [model NAME] add chains and prices");
}

const Reporter model_reporters[] = {
	{ OPERATION_MODEL_LS, .tell = tell_all },
	{ 0 },
};

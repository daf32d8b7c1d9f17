#include "src/mission/broker/broker.h"

const Facility broker_facility = { 0 };
const Route model_routes[OPERATION_COUNT] = { 0 };

void charter_clear(Charter *charter)
{
	strlist_clear(&charter->repositories);
	free(charter->fallback.protocols);
	free(charter->fallback.url);
	free(charter->fallback.key);
	free(charter->fallback.key_name);
}

void pass_clear(Pass *pass)
{
	free(pass->url);
	free(pass->token);
	free(pass->briefing);
}

int broker_admit(_unused_ Request *request, _unused_ Session *session, _unused_ const Charter *charter,
		 _unused_ Pass *pass, _unused_ Error *error)
{
	return 0;
}
int broker_renew(_unused_ Session *session, _unused_ const Charter *charter, _unused_ Error *error)
{
	return 0;
}
int64_t broker_silence_ms(_unused_ Session *session)
{
	return 365 * DAY_MS;
}
int broker_spend(_unused_ Supervisor *supervisor, _unused_ AccountKind kind, _unused_ const char *name, Spend *spend,
		 _unused_ Error *error)
{
	*spend = (Spend){ 0 };
	return 0;
}
void broker_recover(_unused_ Supervisor *supervisor)
{
}
void broker_shut_down(_unused_ Supervisor *supervisor)
{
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

bool budget_is_spent(const Budget *budget, const Spend *spend)
{
	return (budget->tokens && spend->input_tokens + spend->output_tokens >= budget->tokens) ||
	       (budget->usd_millis && spend->usd_micros / 1000 >= budget->usd_millis);
}

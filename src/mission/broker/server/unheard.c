#include "src/mission/broker/server/unheard.h"

#include "src/base/text.h"
#include "src/mission/broker/server/loop.h"

static struct {
	Call **items;
	size_t count;
	size_t capacity;
} calls;

static bool mission_runs(const Call *call)
{
	return call->client->init >= 0 &&
	       text_equal(json_get_string(call->client->order, "mission"), call->charge.mission);
}

static void drop(Call *call)
{
	ARRAY_FOREACH(item, &calls)
		if (*item == call)
			*item = calls.items[--calls.count];
	call_free(call);
}

static void settle(Call *call, _unused_ Outcome outcome)
{
	cashier_charge(&call->charge, NULL, NULL);
	drop(call);
}

void unheard_add(Call *call)
{
	size_t count = 0;

	if (!call_lacks_count(call) || !order_has_budget(call->client->order) || !mission_runs(call)) {
		call_free(call);
		return;
	}
	ARRAY_FOREACH(other, &calls)
		count += (*other)->client == call->client;
	if (count >= UNHEARD_EACH_MAX) {
		call_assume_most(call);
		call_free(call);
		return;
	}
	*ARRAY_PUSH(&calls) = call;
	call->settle = settle;
	call_go_on_unheard(call);
}

int64_t unheard_tend(void)
{
	for (size_t i = calls.count; i-- > 0;)
		if (!mission_runs(calls.items[i]))
			drop(calls.items[i]);
	return NEVER;
}

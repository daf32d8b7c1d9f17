#include "src/supervisor/unrecorded.h"

struct Unrecorded {
	int64_t workspace;
	CommandEnd end;
	Json *outcome;
	Unrecorded *next;
};

void unrecorded_add(Sandbox *sandbox, int64_t workspace, const CommandEnd *end, const Json *outcome)
{
	Unrecorded *item = xmalloc(sizeof(Unrecorded));
	HOLD(&sandbox->lock);

	*item = (Unrecorded){ workspace, *end, json_new(JSON_OBJECT), sandbox->unrecorded };
	json_set_all(item->outcome, outcome);
	sandbox->unrecorded = item;
}

static Unrecorded *free_first(Unrecorded *first)
{
	Unrecorded *next = first->next;

	json_free(first->outcome);
	free(first);
	return next;
}

void unrecorded_catch_up(Sandbox *sandbox)
{
	Error ignored;

	if (!sandbox->unrecorded)
		return;
	HOLD(&sandbox->lock);
	for (Unrecorded *item; (item = sandbox->unrecorded); sandbox->unrecorded = free_first(item))
		if (command_record_settle(sandbox->stack->db, item->workspace, &item->end, item->outcome, &ignored) < 0)
			return;
}

void unrecorded_describe(Sandbox *sandbox, int64_t workspace, uint32_t number, Json *json)
{
	if (!sandbox->unrecorded)
		return;
	HOLD(&sandbox->lock);
	for (const Unrecorded *item = sandbox->unrecorded; item; item = item->next) {
		if (item->workspace != workspace || item->end.number != number)
			continue;
		command_describe_end(json, &item->end);
		json_set_all(json, item->outcome);
	}
}

void unrecorded_free(Unrecorded *first)
{
	while (first)
		first = free_first(first);
}

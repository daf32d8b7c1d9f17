#include "src/mission/broker/server/chain.h"

#include "src/base/text.h"
#include "src/mission/broker/protocol.h"
#include "src/mission/broker/server/loop.h"

/* Stands for whoever last answered this mission for this model. */
static uint64_t own_mark(const Call *call)
{
	return hash_text(hash_text(HASH_START, call->charge.mission), call->asking.model);
}

void chain_bind(uint64_t mark, const char *provider)
{
	Error error;

	if (books_add_mark(books, mark, provider, &error) < 0)
		broker_log("%s", error.message);
}

/* It is nearly always the same one, and a write would hold up the answer's first byte. */
void chain_note_answer(const Call *call, const char *provider)
{
	_cleanup_free_ char *last = NULL;
	Error ignored;

	if (books_find_mark(books, own_mark(call), &last, &ignored) < 0 || !text_equal(last, provider))
		chain_bind(own_mark(call), provider);
}

/* *@provider is the one whose reasoning state the request carries, or NULL. */
static int find_bond(const Call *call, char **provider, Error *error)
{
	const Asking *asking = &call->asking;

	for (size_t i = 1; !*provider && i <= MIN(asking->mark_count, ASKING_MARKS_MAX); i++)
		if (books_find_mark(books, asking->marks[(asking->mark_count - i) % ASKING_MARKS_MAX], provider,
				    error) < 0)
			return -1;
	return *provider || asking->mark_count == 0 ? 0 : books_find_mark(books, own_mark(call), provider, error);
}

/* With @only, of that provider alone. */
static void add_link(Call *call, const char *name, const char *model, const char *only)
{
	const Json *provider = provider_find(call->client->order, name);

	if (!provider_speaks(provider, call->dialect) || (only && !text_equal(name, only)))
		return;
	Json *link = json_append(call->links, json_new(JSON_OBJECT));
	json_set(link, "provider", json_copy(provider));
	json_set_string(link, "model", model ?: call->asking.model);
}

static void add_chain(Call *call, const char *only)
{
	JSON_FOREACH(item, json_get(call->model, "chain"))
		add_link(call, json_get_string(item, "provider"), json_get_string(item, "model"), only);
}

int chain_plan(Call *call, Error *error)
{
	_cleanup_free_ char *bond = NULL;

	if (find_bond(call, &bond, error) < 0)
		return -1;
	json_free(call->links);
	call->links = json_new(JSON_ARRAY);
	add_chain(call, bond);
	if (call->links->count == 0)
		add_chain(call, NULL);
	if (call->links->count == 0)
		add_link(call, OWN_PROVIDER, NULL, NULL);
	if (call->links->count > 0)
		return 0;
	return error_set(error, ERROR_LIMIT,
			 "no provider serves the model %s by the protocol %s; store the agent's key with "
			 "'ephrun secret set', or name a provider under [model %s] in ephrun's settings",
			 call->asking.model, dialect_name(call->dialect), call->asking.model);
}

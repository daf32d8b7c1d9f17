#include "src/supervisor/own_call.h"

#include "src/supervisor/dispatch.h"
#include "src/supervisor/request.h"

/* Whichever of the caller and the request is done with it last frees it. */
typedef struct Slot {
	Json *message;
	bool delivered;
	bool forsaken;
} Slot;

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t slots_changed = PTHREAD_COND_INITIALIZER;
static bool abandoned;

static void deliver(void *context, const Json *message)
{
	Slot *slot = context;
	HOLD(&slots_lock);

	if (slot->forsaken) {
		free(slot);
		return;
	}
	slot->message = message ? json_copy(message) : NULL;
	slot->delivered = true;
	pthread_cond_broadcast(&slots_changed);
}

static Json *collect(Slot *slot)
{
	HOLD(&slots_lock);

	while (!slot->delivered && !abandoned)
		pthread_cond_wait(&slots_changed, &slots_lock);
	Json *message = slot->message;
	slot->forsaken = true;
	if (slot->delivered)
		free(slot);
	return message;
}

static Json *perform(Supervisor *supervisor, const Operation *operation, const Json *params)
{
	Request *request = request_new(supervisor, NULL);
	Slot *slot = xcalloc(1, sizeof(Slot));

	request->operation = operation;
	request->params = json_copy(params);
	request->id = json_new_string(json_get_string(params, "idempotency_key"));
	request->deliver = deliver;
	request->recipient = slot;
	waiting_add(request);
	waiting_identify(request);
	waiting_serve(request, dispatch_again);
	return collect(slot);
}

Json *own_call(Supervisor *supervisor, OperationId operation, const Json *params, Json **failure, Error *error)
{
	const Operation *declared = catalog_get(operation);

	if (catalog_check(declared, params, error) == 0) {
		_cleanup_json_ Json *message = perform(supervisor, declared, params);
		Json *data = json_get(json_get(message, "error"), "data");

		if (json_get(message, "result"))
			return json_detach(message, "result");
		if (data) {
			json_to_error(data, error);
			if (failure)
				*failure = json_copy(data);
			return NULL;
		}
		error_set(error, ERROR_CANCELLED, "the supervisor is exiting");
	}
	if (failure)
		*failure = json_from_error(error);
	return NULL;
}

void own_call_cancel(Supervisor *supervisor, const char *key)
{
	_cleanup_(request_freep) Request *cancel = request_new(supervisor, NULL);
	_cleanup_json_ Json *id = json_new_string(key);

	waiting_cancel(cancel, id);
}

void own_calls_abandon(void)
{
	HOLD(&slots_lock);

	abandoned = true;
	pthread_cond_broadcast(&slots_changed);
}

/* One request for a model, on its way along the chain of providers. */
#pragma once

#include "src/mission/broker/server/asking.h"
#include "src/mission/broker/server/cashier.h"
#include "src/mission/broker/server/parcel.h"
#include "src/mission/broker/server/provider.h"
#include "src/mission/broker/server/tally.h"

#define MODEL_REQUEST_MAX (32 * MIB)
#define MODEL_ANSWER_MAX (256 * MIB)
#define DEFERRED_ANSWER_MAX (16 * MIB)

typedef enum Outcome {
	OUTCOME_ANSWERED, /* well, and whole */
	OUTCOME_BROKEN, /* after its first byte */
	OUTCOME_REFUSED, /* by us or by a provider; to repeat it is no use */
	OUTCOME_FAILED, /* at every provider */
	OUTCOME_LIMITED, /* the same, and one has said to come back at `due_ms` */
} Outcome;

typedef struct Call Call;
struct Call {
	Client *client;
	const Endpoint *endpoint;
	Dialect dialect;
	Parcel request;
	Asking asking;
	Json *model; /* its item in the order; or NULL */

	/* The owner sets these. A good answer is written to @exchange as it comes, or with NULL, kept in `answer`. */
	Exchange *exchange;
	void (*settle)(Call *call, Outcome outcome); /* it must see to the `charge`, and may free the call */
	void *context;

	Parcel answer; /* else it says what went wrong */
	Charge charge;
	int64_t due_ms;

	/* The rest is for call.c and chain.c. */
	Prices prices;
	Claim claim;
	bool asks_count;
	bool unheard;
	Json *links; /* those not yet tried: { provider, model } */
	Json *link;
	Relay *relay;
	Buffer rewritten;
	Buffer complaint;
	Tally tally;
	size_t answer_size;
	int64_t noted_ms;
};

/* Takes over @request. NULL, with ERROR_USAGE, if that cannot be read. */
Call *call_new(Client *client, const Endpoint *endpoint, Parcel *request, Error *error);
/* One that is underway is broken off, and charged as far as it has got. */
void call_free(Call *call);
/* It may settle at once, or wait for its turn at a budget. Once it has settled, it can be started again. */
void call_start(Call *call);
/* Whether a provider works on it, and has not yet said what that costs. */
bool call_lacks_count(const Call *call);
/* Such a one lets go of its exchange. Its answer is read for the count alone, and no other provider is tried. */
void call_go_on_unheard(Call *call);
/* Or it is broken off, and charged the most that it could have cost. */
void call_assume_most(Call *call);

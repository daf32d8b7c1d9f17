#include "src/supervisor/queue/round.h"

#include "src/supervisor/facility.h"
#include "src/supervisor/queue/clues.h"
#include "src/supervisor/queue/trial.h"

typedef struct Play {
	Round *round;
	Batch batch;
	TicketList members; /* one for each of the batch's */
	Trial trial;
} Play;

static void play_clear(Play *play)
{
	trial_clear(&play->trial);
	batch_clear(&play->batch);
	free(play->members.items);
}

static void refuse(Ticket *ticket, const Error *error)
{
	ticket->settled = ticket->failed = true;
	ticket->error = *error;
}

static void refuse_all(const TicketList *tickets, const Error *error)
{
	ARRAY_FOREACH(ticket, tickets)
		refuse(*ticket, error);
}

void round_cancel(Ticket *ticket)
{
	Error error;

	error_set(&error, ERROR_CANCELLED, "it was withdrawn from the queue");
	refuse(ticket, &error);
}

static void add_ticket(Play *play, Ticket *ticket)
{
	const Sandbox *sandbox = play->round->sandbox;
	_cleanup_(batch_clear) Batch by_itself = { 0 };
	Error error;

	if (batch_add(&play->batch, sandbox->checkout, &ticket->offer, &error) == 0) {
		*ARRAY_PUSH(&play->members) = ticket;
		return;
	}
	/* What collides only with those before it waits to see whether they pass. */
	if (play->batch.count == 0 || batch_begin(&by_itself, sandbox->stack, &error) < 0 ||
	    batch_add(&by_itself, sandbox->checkout, &ticket->offer, &error) < 0)
		refuse(ticket, &error);
}

static void gather(Play *play)
{
	Round *round = play->round;
	Ticket *first = round->tickets.items[0];
	size_t wanted = round->suspects > 0 ? MAX(round->suspects / 2, 1) : BATCH_MAX;
	HOLD(&round->sandbox->stack_lock);
	Error error;

	if (request_sync(first->request, &(SyncOptions){ .any_branch = first->offer.options->any_branch }, NULL,
			 &error) < 0 ||
	    batch_begin(&play->batch, round->sandbox->stack, &error) < 0) {
		refuse(first, &error);
		return;
	}
	for (size_t i = 0; i < round->tickets.count && play->members.count < wanted; i++)
		add_ticket(play, round->tickets.items[i]);
	/* Else a checkout that keeps changing, or publishes with no check, could keep these waiting for ever. */
	round->sandbox->queue.holds_head = round->overtaken;
}

/* Under its session's lock. */
static bool still_stands(Ticket *ticket)
{
	Error error;

	if (ticket->session->closed || !workspace_stands_alike(&ticket->session->workspace, &ticket->workspace))
		error_set(&error, ERROR_CANCELLED, "it was %s while it waited for its check",
			  ticket->session->closed ? "closed" : "given another base");
	else if (facilities_permit_publish(ticket->request, ticket->session, &error) == 0)
		return true;
	refuse(ticket, &error);
	return false;
}

static void accept_members(Play *play, const Json *check)
{
	for (size_t i = 0; i < play->members.count; i++) {
		Ticket *ticket = play->members.items[i];

		ticket->session->workspace = play->batch.items[i].workspace;
		ticket->revision = play->batch.items[i].revision;
		ticket->check = check ? json_copy(check) : NULL;
		ticket->settled = true;
	}
	play->round->suspects -= MIN(play->round->suspects, play->members.count);
}

static void commit(Play *play, const Json *check)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Sandbox *sandbox = play->round->sandbox;
	HOLD(&sandbox->stack_lock);
	Error error;

	play->round->overtaken = !batch_is_current(&play->batch);
	if (play->round->overtaken)
		return;
	if (check)
		json_write(&text, check);
	if (sandbox_check_alive(sandbox, &error) < 0 ||
	    batch_commit(&play->batch, sandbox->checkout, check ? buffer_text(&text) : NULL, &error) < 0)
		refuse_all(&play->members, &error);
	else
		accept_members(play, check);
}

/* Nothing else waits for a second session's lock while it holds one. */
static void pass(Play *play, const Json *check)
{
	bool whole = true;

	ARRAY_FOREACH(ticket, &play->members) {
		pthread_mutex_lock(&(*ticket)->session->lock);
		whole &= still_stands(*ticket);
	}
	if (whole)
		commit(play, check);
	ARRAY_FOREACH(ticket, &play->members)
		pthread_mutex_unlock(&(*ticket)->session->lock);
}

static void blame_one(Play *play, const Json *check)
{
	Ticket *ticket = play->members.items[0];
	const Trial *trial = &play->trial;
	Error error;

	if (trial->end.timed_out)
		error_set(&error, ERROR_CHECK_FAILED, "the check '%.200s' ran out of time on the merged result",
			  trial->failed);
	else
		error_set(&error, ERROR_CHECK_FAILED, "the check '%.200s' exited with status %d on the merged result",
			  trial->failed, trial->end.exit_code);
	if (ticket->workspace.base_revision < play->batch.start)
		error_hint(
			&error,
			"head has moved on: run 'ephrun update %s' to get what was checked, mend it and publish again",
			ticket->session->name);
	else
		error_hint(&error, "mend it in the session %s, and run 'ephrun publish %s'", ticket->session->name,
			   ticket->session->name);
	ticket->check = json_copy(check);
	refuse(ticket, &error);
	if (!ticket->alone)
		play->round->suspects = 0;
}

/* A guess that is right costs two checks, where halving costs one for each halving; one that is wrong harms nobody. */
static void narrow_down(Play *play)
{
	bool named[BATCH_MAX];
	size_t count = clues_find(&play->trial.output, &play->batch, named);

	play->round->suspects = count > 0 && count <= play->members.count / 2 ? 0 : play->members.count;
	for (size_t i = 0; i < play->members.count && play->round->suspects == 0; i++)
		play->members.items[i]->alone = named[i];
}

static void judge(Play *play)
{
	Error error;

	if (play->batch.revision == play->batch.start || play->members.items[0]->checks->count == 0) {
		pass(play, NULL);
		return;
	}
	if (trial_run(&play->trial, &play->batch, &play->members, &error) < 0) {
		/* It ran on the first one's terms and files, so the others get a round without it. */
		refuse(play->members.items[0], &error);
		return;
	}
	_cleanup_json_ Json *check = trial_describe(&play->trial, &play->batch, play->members.items[0]->checks);
	if (!play->trial.failed)
		pass(play, check);
	else if (play->members.count == 1)
		blame_one(play, check);
	else
		narrow_down(play);
}

void round_play(Round *round)
{
	_cleanup_(play_clear) Play play = { .round = round };

	gather(&play);
	if (play.members.count > 0)
		judge(&play);
	HOLD(&round->sandbox->stack_lock);
	round->sandbox->queue.holds_head = false;
	sandbox_want_tidy(round->sandbox, TIDY_COLLECT);
}

#include "src/supervisor/facility.h"

#include "src/supervisor/extension.h"
#include "src/supervisor/home_user.h"

/* An agent's profile and an image's settings add terms for those that follow. */
static const Facility *const facilities[] = {
	&agent_facility,   &image_facility, &isolation_facility, &limits_facility,
	&network_facility, &ports_facility, &inside_facility,	 &home_user_facility,
};

/* NULL past the end. */
static const Facility *facility_at(size_t index)
{
	if (index < ARRAY_SIZE(facilities))
		return facilities[index];
	index -= ARRAY_SIZE(facilities);
	for (const Extension *const *extension = extensions; *extension; extension++)
		for (const Facility *const *facility = (*extension)->facilities; facility && *facility; facility++)
			if (index-- == 0)
				return *facility;
	return NULL;
}

#define EACH_WITH(facility, step)                  \
	for (size_t at = 0; facility_at(at); at++) \
		for (const Facility *facility = facility_at(at); (facility) && (facility)->step; (facility) = NULL)

/* The same, of those that serve a session on @terms. */
#define EACH_FOR(terms, facility, step) \
	EACH_WITH(facility, step)       \
		for (bool due = serves(at, terms); due; due = false)

static bool serves(size_t index, const Terms *terms)
{
	return !terms->node || (index >= ARRAY_SIZE(facilities) && !facility_at(index)->local);
}

const char *blueprint_keep(Blueprint *blueprint, char *text)
{
	strlist_take(&blueprint->kept, text);
	return text;
}

void blueprint_bind(Blueprint *blueprint, const char *source, const char *target, bool read_only)
{
	const RuntimeBind bind = {
		.source = blueprint_keep(blueprint, xstrdup(source)),
		.target = blueprint_keep(blueprint, xstrdup(target)),
		.read_only = read_only,
	};

	*ARRAY_PUSH(&blueprint->binds) = bind;
}

int facilities_resolve(Request *request, Terms *terms, Error *error)
{
	EACH_FOR(terms, facility, resolve)
	if (facility->resolve(request, terms, error) < 0)
		return -1;
	return 0;
}

char *facilities_find_home(const Sandbox *sandbox, const Terms *terms)
{
	char *home = NULL;

	EACH_WITH(facility, find_home)
		home = home ?: facility->find_home(sandbox, terms);
	return home;
}

int facilities_plan(const Site *site, Blueprint *blueprint, Error *error)
{
	EACH_WITH(facility, plan)
		if (facility->plan(site, blueprint, error) < 0)
			return -1;
	return 0;
}

int facilities_equip(const Site *site, Runtime *runtime, Error *error)
{
	EACH_WITH(facility, equip)
		if (facility->equip(site, runtime, error) < 0)
			return -1;
	return 0;
}

int facilities_attach(Session *session, bool found, Error *error)
{
	int result = 0;

	/* A runtime that was found goes on in any case, so each facility must get its turn. */
	EACH_FOR(&session->terms, facility, attach)
	if ((result == 0 || found) && facility->attach(session, found, error) < 0)
		result = -1;
	return result;
}

void facilities_detach(Session *session, bool ends)
{
	size_t count = 0;

	while (facility_at(count))
		count++;
	for (size_t i = count; i-- > 0;)
		if (facility_at(i)->detach && serves(i, &session->terms))
			facility_at(i)->detach(session, ends);
}

/* Takes the first @count facilities back from @next to the session's terms. */
static void take_back(Session *session, const Terms *next, size_t count)
{
	const Terms former = session->terms;
	Error error;

	session->terms = *next;
	while (count-- > 0)
		if (facility_at(count)->amend && serves(count, next) &&
		    facility_at(count)->amend(session, &former, &error) < 0)
			supervisor_log("cannot take back a change to %s: %s", session->name, error.message);
	session->terms = former;
}

int facilities_amend(Session *session, const Terms *next, Error *error)
{
	for (size_t i = 0; facility_at(i); i++) {
		int result = facility_at(i)->amend && serves(i, next) ? facility_at(i)->amend(session, next, error) : 0;

		if (result != 0) {
			take_back(session, next, i);
			return result;
		}
	}
	return 0;
}

int facilities_admit(Request *request, Session *session, StringList *variables, Error *error)
{
	EACH_FOR(&session->terms, facility, admit)
	if (facility->admit(request, session, variables, error) < 0)
		return -1;
	return 0;
}

void facilities_wake(Session *session)
{
	EACH_FOR(&session->terms, facility, wake)
	facility->wake(session);
}

void facilities_describe(Session *session, Json *item)
{
	EACH_WITH(facility, describe)
		facility->describe(session, item);
}

void facilities_warn_of_loss(Request *request, Session *session)
{
	EACH_WITH(facility, warn_of_loss)
		facility->warn_of_loss(request, session);
}

void facilities_review(Request *request, Session *session, const ChangeSet *changes)
{
	EACH_WITH(facility, review)
		facility->review(request, session, changes);
}

void facilities_conclude(Session *session, const CommandRecord *record, Json *outcome)
{
	EACH_FOR(&session->terms, facility, conclude)
	facility->conclude(session, record, outcome);
}

int facilities_permit_publish(const Request *request, const Session *session, Error *error)
{
	EACH_WITH(facility, permit_publish)
		if (facility->permit_publish(request, session, error) < 0)
			return -1;
	return 0;
}

void facilities_published(const Session *session, Revision revision)
{
	EACH_WITH(facility, published)
		facility->published(session, revision);
}

void facilities_closed(Session *session)
{
	EACH_WITH(facility, closed)
		facility->closed(session);
}

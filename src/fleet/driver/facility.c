#include "src/fleet/driver/facility.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/fleet/driver/desk.h"
#include "src/fleet/driver/detour.h"
#include "src/fleet/driver/drivers.h"
#include "src/fleet/driver/guests.h"
#include "src/fleet/driver/loss.h"
#include "src/fleet/driver/wire/places.h"
#include "src/fleet/link/link.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/remote/tether.h"
#include "src/supervisor/binds.h"
#include "src/supervisor/command.h"

/* A guest must not be able to put off its own end for long. */
#define LAST_FETCH_MS MINUTE_MS
#define METHOD_LOSS "driver.loss"
#define LOSS_ANSWER_MS (LAST_FETCH_MS + 10 * SECOND_MS)

static bool is_microvm(const Terms *terms)
{
	return terms->isolation == ISOLATION_MICROVM && !terms->node;
}

static bool binds_special_file(const Terms *terms)
{
	_cleanup_(bind_list_clear) BindList binds = { 0 };
	struct stat status;
	Error ignored;

	binds_parse(terms, NULL, &binds, &ignored);
	ARRAY_FOREACH(bind, &binds)
		if (stat(bind->source, &status) == 0 && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
			return true;
	return false;
}

static int check_terms(const Terms *terms, const Json *driver, Error *error)
{
	const bool plain = !driver_has_action(driver, "attach");
	const struct {
		bool asked;
		bool for_lack_of_stream;
		const char *what;
		const char *hint;
	} refusals[] = {
		{ terms->rootfs || terms->nspawn_file, false, "a tree of the host for its root, or a .nspawn file",
		  "make an image with 'ephrun image import', and use --image alone" },
		{ terms->binds.count > 0, false, "a writable --bind", "use --bind-ro, which gives it a copy" },
		{ binds_special_file(terms), false, "a socket or a FIFO of the host",
		  "reach a service of the host with --host-port" },
		{ terms->ssh_agent != 0, false, "your ssh agent", "reach repositories with --repository" },
		{ plain && (terms->network > NETWORK_DENY || terms->host_ports.count > 0), true, "a network", NULL },
		{ plain && (terms->agent || terms->mission || terms->repositories.count > 0), true,
		  "an agent or a forge", NULL },
		{ plain && terms->may_publish, true, "--may-publish", NULL },
		{ plain && terms->pids > 0, true, "--pids", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		if (!refusals[i].asked)
			continue;
		error_set(error, ERROR_UNSUPPORTED, "a microvm session cannot have %s", refusals[i].what);
		return refusals[i].for_lack_of_stream
			       ? error_hint(error, "that takes a driver with the action 'attach', which %s lacks",
					    json_get_string(driver, "name"))
			       : error_hint(error, "%s", refusals[i].hint);
	}
	return 0;
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	if (!is_microvm(terms))
		return 0;
	_cleanup_json_ Json *driver = drivers_choose(request->supervisor, terms->image, error);
	return driver ? check_terms(terms, driver, error) : -1;
}

static bool has_limits(const RuntimeLimits *limits)
{
	return memchr(limits->given, true, sizeof(limits->given));
}

/* An image is for the guest alone: at home, not even its loader may run. Its user's home is the private one there. */
static int leave_image(Blueprint *blueprint, Error *error)
{
	RuntimeSpec *spec = &blueprint->spec;
	const RuntimeRoot root = TAKE_STRUCT(spec->root);

	if (root.read_only || blueprint->temporary.count > 0 || blueprint->inaccessible.count > 0 ||
	    has_limits(&root.limits)) {
		error_set(error, ERROR_UNSUPPORTED, "a guest cannot be held to the image's .nspawn file");
		return error_hint(error,
				  "take ReadOnly=, TemporaryFileSystem=, Inaccessible= and each Limit out of it");
	}
	/* That of a system's account, such as /bin, would cover the host's own. */
	if (root.home && (text_equal(root.home, "/root") || text_after(root.home, "/home/")))
		spec->home_place = root.home;
	return 0;
}

static int plan(const Site *site, Blueprint *blueprint, Error *error)
{
	const RuntimeRoot *root = &blueprint->spec.root;

	if (!is_microvm(&site->launch->terms))
		return 0;
	const uid_t user = root->tree ? root->user : getuid();
	const gid_t group = root->tree ? root->group : getgid();
	if (leave_image(blueprint, error) < 0 || desk_plan(site, blueprint, user, group, error) < 0)
		return -1;
	return loss_plan(site, blueprint, error);
}

static int attach(Session *session, _unused_ bool found, _unused_ Error *error)
{
	if (is_microvm(&session->terms))
		runtime_set_detour(session->runtime, &guest_detour, session);
	return 0;
}

static bool has_live_guest(Session *session)
{
	return session->runtime && commands_poll(session) && desk_has_guest(session);
}

static int fetch_leftovers(Session *session, Error *error)
{
	if (guest_fetch_changes(session, LAST_FETCH_MS, error) == 0)
		return 0;
	error_context(error, "cannot fetch the last changes of %s", session->name);
	supervisor_log("%s", error->message);
	return -1;
}

static void take_last_changes(Session *session)
{
	Error error;

	if (has_live_guest(session) && fetch_leftovers(session, &error) == 0)
		loss_rule_out(session);
	else
		loss_check(session);
}

static void detach(Session *session, bool ends)
{
	if (!is_microvm(&session->terms) || !ends)
		return;
	if (!session->ephemeral)
		take_last_changes(session);
	if (!desk_has_guest(session))
		guests_sweep(session->sandbox->supervisor, NULL);
	/* Otherwise its keeper sees to that in the background; but after `shutdown` nothing should run. */
	if (session->sandbox->supervisor->stopping)
		guest_dismiss(session);
}

static int amend(Session *session, const Terms *next, _unused_ Error *error)
{
	const Terms *now = &session->terms;
	bool same_size = now->memory_bytes == next->memory_bytes && now->cpu_millis == next->cpu_millis &&
			 now->disk_bytes == next->disk_bytes && now->pids == next->pids;

	return is_microvm(now) == is_microvm(next) && (same_size || !is_microvm(now)) ? 0 : AMEND_NEEDS_RESTART;
}

static char *find_loss(Session *session)
{
	if (!has_live_guest(session))
		loss_check(session);
	return loss_describe(session);
}

/* On a worker, for the owner of a twin. Asking forgets nothing, so an answer may be lost. */
static int serve_loss(LinkRequest *call, Error *error)
{
	_cleanup_(session_unrefp) Session *twin = mirror_find_twin(call->supervisor, call->node, call->params, error);

	if (!twin)
		return -1;
	HOLD(&twin->lock);
	_cleanup_free_ char *text = is_microvm(&twin->terms) ? find_loss(twin) : NULL;
	json_set_boolean(call->result, "lost", text != NULL);
	return 0;
}

const LinkMethod driver_methods[] = { { .name = METHOD_LOSS, .serve = serve_loss }, { 0 } };

static bool worker_has_lost(Session *record)
{
	Supervisor *supervisor = record->sandbox->supervisor;
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	const LinkCall call = { record->terms.node, METHOD_LOSS, params, .timeout_ms = LOSS_ANSWER_MS };
	Error ignored;

	if (supervisor->stopping || (record->runtime && tether_of(record)->lacks_guest))
		return false;
	if (!mirror_has_twin(record) || !node_answers(supervisor, call.node))
		return false;
	mirror_address(record, params);
	_cleanup_json_ Json *answer = link_call(supervisor, &call, NULL, &ignored);
	return json_get_boolean(answer, "lost");
}

static void warn_of_loss(Request *request, Session *session)
{
	_cleanup_free_ char *text = is_microvm(&session->terms) ? find_loss(session) : NULL;

	if (text)
		caller_warn(&request->caller, "%s", text);
	else if (session->terms.node && worker_has_lost(session))
		caller_warn(&request->caller, "the guest of the session %s ended too soon on the node %s: " LOSS_TEXT,
			    session->name, session->terms.node);
}

static void review(Request *request, Session *session, _unused_ const ChangeSet *changes)
{
	warn_of_loss(request, session);
}

/* Here a failure still takes a new session with it. */
static int admit(Request *request, Session *session, _unused_ StringList *variables, Error *error)
{
	/* The worker forgets the loss as it starts the command. */
	if (session->terms.node)
		warn_of_loss(request, session);
	if (!is_microvm(&session->terms))
		return 0;
	if (!desk_has_guest(session) && IN_PHASE(&request->caller, "start guest", guest_ensure(session, error)) < 0)
		return -1;
	warn_of_loss(request, session);
	loss_forget(session);
	return 0;
}

static void add_warning(Json *outcome, const char *text)
{
	json_append(json_get(outcome, "warnings") ?: json_set(outcome, "warnings", json_new(JSON_ARRAY)),
		    json_new_string(text));
}

/* A stand-in that was killed has left its command's changes in the guest. */
static void conclude(Session *session, const CommandRecord *record, Json *outcome)
{
	Error error;

	if (!is_microvm(&session->terms))
		return;
	/* At the end of its time init goes too, just after it has reported this. */
	if (record->end.limits_hit & LIMIT_BIT(LIMIT_TTL) || !has_live_guest(session)) {
		loss_check(session);
		guests_sweep(session->sandbox->supervisor, NULL);
	} else if (record->end.exit_code != 0 && fetch_leftovers(session, &error) < 0) {
		add_warning(outcome, error.message);
	} else if (record->afterwards & AFTER_ONE_OFF && session->last_command == record->number) {
		/* What it has left running is meant to end with it. */
		loss_rule_out(session);
	}
	_cleanup_free_ char *text = loss_describe(session);
	if (text)
		add_warning(outcome, text);
}

const Facility microvm_facility = {
	.resolve = resolve,
	.plan = plan,
	.attach = attach,
	.detach = detach,
	.amend = amend,
	.admit = admit,
	.conclude = conclude,
	.warn_of_loss = warn_of_loss,
	.review = review,
};

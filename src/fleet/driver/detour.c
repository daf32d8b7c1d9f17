#include "src/fleet/driver/detour.h"

#include <inttypes.h>
#include <pwd.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/fleet/driver/desk.h"
#include "src/fleet/driver/drivers.h"
#include "src/fleet/driver/guests.h"
#include "src/fleet/driver/loss.h"
#include "src/fleet/driver/spec.h"
#include "src/fleet/driver/wire/places.h"

#define FILL_TIMEOUT_MS HOUR_MS
#define FETCH_TIMEOUT_MS (10 * MINUTE_MS)
#define COMPLAINT_MAX (64 * KIB)

/* What it has to complain of is "ephrun: MESSAGE\n", and perhaps "hint: HINT\n". */
static int run_at_home(Session *session, const char *role, int64_t timeout_ms, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(buffer_clear) Buffer said = { 0 };
	const CommandSpec command = { .argv = &argv,
				      .environment = &(StringList){ 0 },
				      .directory = "/",
				      .timeout_ms = timeout_ms,
				      .stream = -1,
				      .merge_output = true,
				      .takes_no_detour = true };

	strlist_add(&argv, HOME_PROGRAM);
	strlist_add(&argv, role);
	int status = runtime_capture(session->runtime, &command, COMPLAINT_MAX, &said, error);
	if (status <= 0)
		return status;
	const char *message = text_after(buffer_text(&said), "ephrun: ");
	const char *hint = strstr(buffer_text(&said), "\nhint: ");
	if (!message)
		return error_set(error, ERROR_FAILED, GUEST_PROGRAM_NAME " ended with status %d", status);
	error_set(error, ERROR_FAILED, "%.*s", (int)strcspn(message, "\n"), message);
	hint = hint ? hint + strlen("\nhint: ") : "";
	return error_hint(error, "%.*s", (int)strcspn(hint, "\n"), hint);
}

int guest_fetch_changes(Session *session, int64_t timeout_ms, Error *error)
{
	return desk_has_guest(session) ? run_at_home(session, "level", timeout_ms ?: FETCH_TIMEOUT_MS, error) : 0;
}

static char *user_name(void)
{
	struct passwd *found = NULL;
	struct passwd entry;
	char strings[4 * KIB];

	getpwuid_r(getuid(), &entry, strings, sizeof(strings), &found);
	return xstrdup(found ? found->pw_name : "user");
}

static uint64_t size_of_files(const Session *session, const GuestPlan *plan)
{
	uint64_t bytes = 0;

	ARRAY_FOREACH(tree, &plan->trees) {
		_cleanup_free_ char *root = xasprintf("/proc/%d/root", runtime_pid(session->runtime));
		_cleanup_close_ int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

		bytes += fd < 0 ? 0 : disk_usage(fd, tree->path + 1);
	}
	return bytes;
}

static int create_guest(Session *session, GuestPlan *plan, const char *plan_path, Error *error)
{
	Supervisor *supervisor = session->sandbox->supervisor;
	_cleanup_json_ Json *record = json_new(JSON_OBJECT);
	_cleanup_free_ char *desk = desk_path(session, "");
	_cleanup_(image_clear) Image image = { 0 };
	const char *image_id = session->terms.image;

	if (image_id && image_find(supervisor->instance.state_directory, image_id, &image, error) < 0)
		return -1;
	Json *driver = drivers_choose(supervisor, image_id, error);
	if (!driver)
		return -1;
	replace_string(&plan->guest, guests_new_id());
	replace_string(&plan->user_name, image_id ? NULL : user_name());
	plan->attached = driver_has_action(driver, "attach");
	/* Without a stream it is the keeper that keeps the time. */
	plan->patience_ms = plan->attached ? (uint32_t)json_get_integer(driver, "transfer_timeout") : 0;
	json_set(record, "driver", driver);
	json_set_string(record, "id", plan->guest);
	json_set_string(record, "desk", desk);
	json_set_boolean(record, "attached", plan->attached);
	Json *payload = json_set(record, "create", spec_for(session, size_of_files(session, plan)));
	if (image_id)
		spec_add_image(payload, &image, plan->user, plan->group);
	plan->bytes_max = spec_capacity(payload) + image.size;
	guests_sweep(supervisor, NULL);
	loss_check(session);
	if (guest_plan_save(plan_path, plan, error) < 0)
		return -1;
	if (guests_start(supervisor, record, runtime_pidfd(session->runtime), error) == 0)
		return 0;
	/* Its keeper may have been killed. */
	guests_sweep(supervisor, NULL);
	return -1;
}

void guest_dismiss(const Session *session)
{
	_cleanup_free_ char *path = desk_path(session, DESK_QUIT);
	_cleanup_close_ int quit = socket_connect(path, SOCK_STREAM);

	while (quit >= 0 && read(quit, &(char){ 0 }, 1) > 0)
		continue;
}

static void follow_terms(const Session *session, GuestPlan *plan)
{
	plan->pids = (uint32_t)MIN(session->terms.pids, (int64_t)UINT32_MAX);
	plan->network = session->terms.network > NETWORK_DENY;
	strlist_clear(&plan->ports);
	strlist_add_all(&plan->ports, &session->terms.host_ports);
	if (session->broker_port)
		strlist_take(&plan->ports, xasprintf("%u", session->broker_port));
}

int guest_ensure(Session *session, Error *error)
{
	_cleanup_free_ char *plan_path = desk_path(session, DESK_PLAN);
	_cleanup_(guest_plan_clear) GuestPlan plan = { 0 };

	if (guest_plan_load(plan_path, &plan, error) < 0)
		return -1;
	follow_terms(session, &plan);
	bool is_new = !desk_has_guest(session);
	if (is_new ? create_guest(session, &plan, plan_path, error) < 0 : guest_plan_save(plan_path, &plan, error) < 0)
		return -1;
	if (!is_new || run_at_home(session, "fill", FILL_TIMEOUT_MS, error) == 0)
		return 0;
	guest_dismiss(session);
	return -1;
}

static int divert(void *context, bool frozen, CommandSpec *command, StringList *argv, StringList *environment,
		  Error *error)
{
	if (guest_ensure(context, error) < 0)
		return -1;
	strlist_add(argv, HOME_PROGRAM);
	strlist_add(argv, command->number ? "run" : frozen ? "frozen-helper" : "helper");
	/* A little more, so that it is init that finds the time to be up. */
	strlist_take(argv,
		     xasprintf("%" PRId64,
			       command->timeout_ms > 0 ? MIN(command->timeout_ms / SECOND_MS + 5, INT32_MAX) : 0));
	strlist_add(argv, command->directory ?: "");
	strlist_add_all(argv, command->argv);
	ARRAY_FOREACH(variable, command->environment)
		strlist_take(environment, xasprintf(VARIABLE_PREFIX "%s", *variable));
	command->argv = argv;
	command->environment = environment;
	command->directory = "/";
	return 0;
}

static int fetch(void *context, Error *error)
{
	return guest_fetch_changes(context, 0, error);
}

static int hold_still(void *context, Error *error)
{
	return desk_hold_syncs(context, error);
}

const RuntimeDetour guest_detour = { .divert = divert, .fetch = fetch, .hold_still = hold_still };

/*
 * The guest's half of a sync. It keeps an inventory for each generation that home may ask for, so an answer that was
 * cut short is given again.
 */
#include <inttypes.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/utsname.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/driver/guest/guest.h"
#include "src/fleet/driver/guest/transfer.h"

static char *inventory_path(uint64_t generation)
{
	return xasprintf(GUEST_RECORDS "/inventory-%" PRIu64, generation);
}

/* The first line with a name or an id is the one that counts. */
static void put_first(const char *path, const char *line)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	buffer_append_text(&content, line);
	read_file(AT_FDCWD, path, MIB, &content);
	write_file(AT_FDCWD, path, content.data, content.size, 0644);
}

/* A guest whose system is read-only goes without. */
static void furnish(const GuestPlan *plan)
{
	mount("records", GUEST_RECORDS, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700");
	if (guest_switches_user(plan) && *plan->user_name) {
		_cleanup_free_ char *user =
			xasprintf("%s:x:%u:%u::%s:/bin/sh\n", plan->user_name, plan->user, plan->group, plan->home);
		_cleanup_free_ char *group = xasprintf("%s:x:%u:\n", plan->user_name, plan->group);

		put_first("/etc/passwd", user);
		put_first("/etc/group", group);
	}
	if (plan->attached) {
		struct utsname system = { 0 };

		uname(&system);
		_cleanup_free_ char *names = xasprintf("127.0.0.1 localhost %s\n", system.nodename);
		unlink("/etc/resolv.conf");
		put_first("/etc/resolv.conf", "nameserver " RESOLVER_TEXT "\n");
		put_first("/etc/hosts", names);
	}
	if (*plan->usual_path && !guest_plan_find_tree(plan, plan->usual_path) &&
	    !path_below(plan->project, plan->usual_path)) {
		_cleanup_free_ char *parent = path_parent(plan->usual_path);

		if (make_directories(AT_FDCWD, parent, 0755) == 0)
			symlinkat(plan->project, AT_FDCWD, plan->usual_path);
	}
}

static int answer_with_entries(const Transfer *transfer, uint64_t generation, Error *error)
{
	_cleanup_free_ char *former = inventory_path(generation - 1);
	_cleanup_free_ char *present = inventory_path(generation);
	_cleanup_free_ char *next = inventory_path(generation + 1);

	unlink(former);
	unlink(next);
	transfer->inventory->altered = false;
	if (transfer_send(transfer, error) < 0)
		return -1;
	return !transfer->inventory->altered && link(present, next) == 0
		       ? 0
		       : inventory_save(next, transfer->inventory, error);
}

int guest_sync(Reader header, Channel *request, Channel *answer, Error *error)
{
	_cleanup_close_ int lock = open(GUEST_STATE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(inventory_clear) Inventory inventory = { 0 };
	_cleanup_(buffer_clear) Buffer ports = { 0 };
	_cleanup_(guest_plan_clear) GuestPlan plan = { 0 };
	const uint64_t generation = reader_u64(&header);
	const bool pulls = reader_u32(&header);
	_cleanup_free_ char *path = inventory_path(generation);
	Frame done;

	umask(022);
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return error_errno(error, "cannot lock " GUEST_STATE);
	if (guest_plan_get(&header, &plan, error) < 0)
		return -1;
	if (mkdir(GUEST_RECORDS, 0700) == 0)
		furnish(&plan);
	if (guest_plan_save(GUEST_PLAN, &plan, error) < 0 || inventory_load(path, &inventory, error) < 0)
		return -1;
	int received = transfer_receive(&(Transfer){ &plan, &inventory, request, .at_home = false }, &done, error);
	if ((inventory.altered && inventory_save(path, &inventory, error) < 0) || received < 0 ||
	    channel_send(answer, FRAME_APPLIED, NULL, 0, error) < 0 ||
	    (pulls && answer_with_entries(&(Transfer){ &plan, &inventory, answer, false }, generation, error) < 0))
		return -1;
	if (pulls && plan.attached)
		porter_list_ports(&plan, &ports);
	return channel_send(answer, FRAME_DONE, ports.data, ports.size, error);
}

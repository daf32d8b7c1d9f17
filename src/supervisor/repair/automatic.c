#include "src/supervisor/repair/automatic.h"

#include "src/base/path.h"
#include "src/supervisor/applying.h"
#include "src/supervisor/launch.h"
#include "src/supervisor/repair/host_paths.h"

static bool is_wanted(const Request *request)
{
	ARRAY_FOREACH(given, &request->settings->apply_in) {
		_cleanup_free_ char *path =
			**given == '~' ? xasprintf("%s%s", launch_home(request), *given + 1) : xstrdup(*given);
		_cleanup_free_ char *real = path_real(path);

		if (real && path_below(request->sandbox->path, real))
			return true;
	}
	return request->settings->apply;
}

void automatic_apply(Request *request, Json *published)
{
	_cleanup_(strlist_clear) StringList run_by_host = { 0 };
	const ApplyOptions options = { .automatic = true, .run_by_host = &run_by_host };
	Error error;

	if (!request->sandbox->has_checkout) {
		json_set_boolean(published, "no_checkout", true);
		return;
	}
	if (json_get_boolean(request->params, "apply") || !is_wanted(request))
		return;
	_cleanup_json_ Json *applied = json_new(JSON_OBJECT);
	if (host_paths_list(request, &run_by_host, &error) < 0 ||
	    applying_run(request, &options, applied, &error) < 0) {
		json_free(TAKE_POINTER(request->details));
		caller_warn(&request->caller, "the work is published, and waits for 'ephrun apply': %s", error.message);
		return;
	}
	const Json *held = json_get(applied, "held");
	if (json_count(held) > 0) {
		_cleanup_free_ char *others = xasprintf(" and %zu more", json_count(held) - 1);

		caller_warn(
			&request->caller,
			"held back %s%s, which tools on the host may run by themselves: read 'ephrun diff', and then "
			"run 'ephrun apply'",
			json_get_string(json_at(held, 0), "path"), json_count(held) > 1 ? others : "");
	}
	json_set(published, "applied", TAKE_POINTER(applied));
}

#include "src/fleet/driver/wire/plan.h"

#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/driver/wire/frames.h"

void guest_plan_clear(GuestPlan *plan)
{
	free(plan->guest);
	free(plan->user_name);
	free(plan->home);
	free(plan->project);
	free(plan->usual_path);
	strlist_clear(&plan->ports);
	ARRAY_FOREACH(tree, &plan->trees)
		free(tree->path);
	free(plan->trees.items);
	*plan = (GuestPlan){ 0 };
}

static int compare_trees(const void *a, const void *b)
{
	return path_compare(((const GuestTree *)a)->path, ((const GuestTree *)b)->path);
}

void guest_plan_add_tree(GuestPlan *plan, const char *path, bool writable)
{
	ARRAY_FOREACH(tree, &plan->trees) {
		if (text_equal(tree->path, path)) {
			tree->writable = writable;
			return;
		}
	}
	*ARRAY_PUSH(&plan->trees) = (GuestTree){ xstrdup(path), writable };
	array_sort(plan->trees.items, plan->trees.count, sizeof(GuestTree), compare_trees);
}

const GuestTree *guest_plan_find_tree(const GuestPlan *plan, const char *path)
{
	for (size_t i = plan->trees.count; i-- > 0;)
		if (path_below(path, plan->trees.items[i].path))
			return &plan->trees.items[i];
	return NULL;
}

void guest_plan_put(Buffer *out, const GuestPlan *plan)
{
	const char *const texts[] = { plan->guest, plan->user_name, plan->home, plan->project, plan->usual_path };
	const uint32_t numbers[] = { plan->user,	plan->group,	plan->pids,
				     plan->patience_ms, plan->attached, plan->network };

	buffer_put_u32(out, FRAMES_VERSION);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		buffer_put_string(out, texts[i] ?: "");
	buffer_append(out, numbers, sizeof(numbers));
	buffer_put_u64(out, plan->bytes_max);
	strlist_put(out, &plan->ports);
	ARRAY_FOREACH(tree, &plan->trees) {
		buffer_put_string(out, tree->path);
		buffer_put_u32(out, tree->writable);
	}
}

int guest_plan_get(Reader *reader, GuestPlan *plan, Error *error)
{
	char **const texts[] = { &plan->guest, &plan->user_name, &plan->home, &plan->project, &plan->usual_path };

	if (reader_u32(reader) != FRAMES_VERSION) {
		error_set(error, ERROR_UNSUPPORTED, "the session was started by another version of ephrun");
		return error_hint(error, "run 'ephrun shutdown', which keeps its files, and try again");
	}
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = xstrdup(reader_string(reader));
	plan->user = reader_u32(reader);
	plan->group = reader_u32(reader);
	plan->pids = reader_u32(reader);
	plan->patience_ms = reader_u32(reader);
	plan->attached = reader_u32(reader);
	plan->network = reader_u32(reader);
	plan->bytes_max = reader_u64(reader);
	strlist_get(reader, &plan->ports);
	while (reader->size > 0 && !reader->failed) {
		const char *path = reader_string(reader);

		guest_plan_add_tree(plan, path, reader_u32(reader));
	}
	return reader->failed ? error_set(error, ERROR_FAILED, "the guest's plan is malformed") : 0;
}

int guest_plan_load(const char *path, GuestPlan *plan, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	if (read_file(AT_FDCWD, path, FRAME_MAX, &content) < 0)
		return error_errno(error, "cannot read %s", path);
	return guest_plan_get(&(Reader){ .data = content.data, .size = content.size }, plan, error);
}

int guest_plan_save(const char *path, const GuestPlan *plan, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	guest_plan_put(&content, plan);
	return replace_file(path, &content, error);
}

int replace_file(const char *path, const Buffer *content, Error *error)
{
	_cleanup_free_ char *draft = xasprintf("%s.new", path);

	if (write_file(AT_FDCWD, draft, buffer_text(content), content->size, 0600) < 0 || rename(draft, path) < 0)
		return error_errno(error, "cannot write %s", path);
	return 0;
}

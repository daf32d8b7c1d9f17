/* The operations that show one moment: snapshot and topology. */
#include "src/supervisor/manage/head.h"
#include "src/supervisor/usage/activity.h"
#include "src/supervisor/usage/budget.h"
#include "src/supervisor/usage/handlers.h"
#include "src/supervisor/usage/meter.h"

/* What a session's entry in the topology takes besides its processes, and the least that it is given for those. */
#define TREE_FRAME_BYTES 128
#define TREE_BYTES_MIN 1000

static Json *describe_session(const Activity *activity, const Workspace *workspace)
{
	Json *item = json_new(JSON_OBJECT);

	json_set_string(item, "name", workspace->name);
	json_set_string(item, "state", activity->state);
	json_set_integer(item, "created_ms", workspace->created_ms);
	json_set_integer(item, "base_revision", workspace->base_revision);
	json_set_integer(item, "command_count", (int64_t)activity->command_count);
	Json *commands = json_set(item, "commands", json_new(JSON_ARRAY));
	for (size_t i = 0; i < MIN(activity->command_count, ACTIVITY_COMMANDS_MAX); i++) {
		Json *command = activity_describe_command(activity, activity->commands[i]);

		if (command)
			json_append(commands, command);
	}
	return item;
}

/* Appends the sessions that are @running, or the others. False once the budget is spent. */
static bool add_sessions(Json *array, const ActivityList *activities, const WorkspaceList *records, bool running,
			 size_t *budget)
{
	ARRAY_FOREACH(activity, activities) {
		if ((activity->command_count > 0) != running)
			continue;
		ARRAY_FOREACH(workspace, records)
			if (workspace->id == activity->session->id &&
			    !budget_append(array, describe_session(activity, workspace), budget))
				return false;
	}
	return true;
}

int op_snapshot(Request *request, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList records = { 0 };
	_cleanup_(activity_list_clear) ActivityList activities = { 0 };
	Json *array = json_new(JSON_ARRAY);
	size_t budget = BUDGET_BYTES;
	int described = head_describe(request, error);

	json_set(request->result, "sessions", array);
	activity_list(request->sandbox, &activities);
	if (described < 0 ||
	    (request->sandbox && workspace_load_all(request->sandbox->stack, false, &records, error) < 0))
		return -1;
	if (add_sessions(array, &activities, &records, true, &budget))
		add_sessions(array, &activities, &records, false, &budget);
	budget_note_omitted(request->result, "sessions", activities.count);
	return 0;
}

typedef struct ProcessTree {
	const char *name;
	ProcessUsageList processes; /* one that has been listed has pid 0 */
	size_t count;
} ProcessTree;

typedef struct Forest {
	ProcessTree *items;
	size_t count;
	size_t capacity;
} Forest;

static void forest_clear(Forest *forest)
{
	ARRAY_FOREACH(tree, forest)
		process_usage_list_clear(&tree->processes);
	free(forest->items);
}

/* False once the budget is spent, which also bounds the recursion. */
static bool add_branch(Json *array, ProcessUsageList *processes, ProcessUsage *process, int depth, size_t *budget)
{
	Json *item = json_new(JSON_OBJECT);
	pid_t pid = TAKE(process->pid, 0);

	json_set_integer(item, "pid", pid);
	json_set_integer(item, "parent", process->parent);
	json_set_integer(item, "depth", depth);
	json_set_string(item, "state", (char[]){ process->state, '\0' });
	json_set_integer(item, "cpu_ms", process->cpu_ms);
	json_set_integer(item, "memory_bytes", process->memory_bytes);
	json_set(item, "command_line", budget_excerpt(process->command_line));
	if (!budget_append(array, item, budget))
		return false;
	ARRAY_FOREACH(child, processes)
		if (child->pid != 0 && child->parent == pid && !add_branch(array, processes, child, depth + 1, budget))
			return false;
	return true;
}

static bool has_parent(const ProcessUsageList *processes, const ProcessUsage *process)
{
	ARRAY_FOREACH(other, processes)
		if (other->pid != 0 && other->pid == process->parent)
			return true;
	return false;
}

static Json *describe_tree(ProcessTree *tree, size_t budget)
{
	Json *item = json_new(JSON_OBJECT);

	json_set_string(item, "name", tree->name);
	Json *array = json_set(item, "processes", json_new(JSON_ARRAY));
	ARRAY_FOREACH(process, &tree->processes)
		if (process->pid != 0 && !has_parent(&tree->processes, process) &&
		    !add_branch(array, &tree->processes, process, 0, &budget))
			break;
	budget_note_omitted(item, "processes", tree->count);
	return item;
}

int op_topology(Request *request, Error *error)
{
	_cleanup_(activity_list_clear) ActivityList activities = { 0 };
	_cleanup_(forest_clear) Forest forest = { 0 };
	Json *array = json_set(request->result, "sessions", json_new(JSON_ARRAY));
	size_t budget = BUDGET_BYTES;
	size_t unread = 0;

	activity_list(request->sandbox, &activities);
	ARRAY_FOREACH(activity, &activities) {
		ProcessTree tree = { .name = activity->session->name };

		if (meter_list_processes(activity->session, &tree.processes, &tree.count, error) < 0 && unread++ == 0)
			caller_warn(&request->caller, "the session %s is left out: %s", tree.name, error->message);
		if (tree.count > 0)
			*ARRAY_PUSH(&forest) = tree;
		else
			process_usage_list_clear(&tree.processes);
	}
	/* Each gets a share, so that one crowded session does not push out the others. */
	for (size_t i = 0; i < forest.count; i++) {
		size_t share = MAX(budget / (forest.count - i), TREE_BYTES_MIN);

		if (!budget_append(array, describe_tree(&forest.items[i], share - TREE_FRAME_BYTES), &budget))
			break;
	}
	budget_note_omitted(request->result, "sessions", forest.count + unread);
	return 0;
}

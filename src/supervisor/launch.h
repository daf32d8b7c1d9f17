/* Starts a workspace's runtime, and ends one in the background. */
#pragma once

#include "overlay/workspace.h"
#include "runtime/runtime.h"
#include "src/supervisor/request.h"

/* All that shapes a runtime besides its workspace. Starts as { 0 }. */
typedef struct Launch {
	Settings *settings;
	char *home;
	char *search_path;
	char *ssh_agent; /* the caller's socket, if the terms lend it */
	Terms terms;
} Launch;

Launch launch_for(const Request *request, const Terms *terms);
Launch launch_copy(const Launch *launch);
void launch_clear(Launch *launch);
bool launch_equal(const Launch *a, const Launch *b);
/* The path of a session's private home. */
const char *launch_home(const Request *request);

char *launch_directory(const Sandbox *sandbox, int64_t workspace_id);
Runtime *launch_runtime(const Sandbox *sandbox, const Workspace *workspace, const Launch *launch, Error *error);
/*
 * Kills @runtime, which this takes over and which may be NULL, and lets a job wait for the unmounting. That job then
 * deletes the directory of @remove_id, unless it is 0.
 */
void launch_retire(Sandbox *sandbox, Runtime *runtime, int64_t remove_id);
/* Waits until all that were retired are gone. */
void launch_wait_retired(Sandbox *sandbox);

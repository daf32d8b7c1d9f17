/*
 * Spare runtimes. After each new session, the next one is built in advance on the guess that it will be asked for in
 * the same way, so that a start need only name it. A spare has no record, and ends with the supervisor.
 */
#pragma once

#include "src/supervisor/launch.h"

/*
 * Under the stack's lock. If a spare fits @workspace, gives it that spare's id and returns its runtime; else gives it
 * a new id. Either way the next spare is planned, and spare_build() then starts on it.
 */
Runtime *spare_take(Sandbox *sandbox, Workspace *workspace, const Launch *launch);
void spare_build(Sandbox *sandbox);
/* Head has moved, and a start is likely: has a job put one on the new head in the place of the latest. */
void spare_follow_head(Sandbox *sandbox);

/* Appends the workspaces of the spares, whose layers and directories are in use. */
void spare_list(Sandbox *sandbox, WorkspaceList *workspaces);
/* Drops those that have waited long, or with @all every one. */
void spare_expire(Sandbox *sandbox, bool all);

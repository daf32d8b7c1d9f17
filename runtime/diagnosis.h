/* Turns the kernel's bare refusals into a cause and a cure. */
#pragma once

#include "src/base/error.h"

#define MOVE_STATE_HINT                                                                                    \
	"set EPHRUN_HOME to a directory on ext4, XFS or Btrfs; in a container, mount a volume for it, as " \
	"with 'docker run -v ephrun:/state -e EPHRUN_HOME=/state'"
#define CONTAINER_OPTIONS \
	"'--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined'"

/* The settings of a machine that can stand in the way of user namespaces. */
typedef struct HostFacts {
	bool namespaces_missing; /* from the kernel's build */
	bool limit_is_zero; /* user.max_user_namespaces */
	bool unprivileged_off; /* kernel.unprivileged_userns_clone */
	bool apparmor_restricts; /* kernel.apparmor_restrict_unprivileged_userns */
	bool under_seccomp;
	const char *program; /* the one that makes the namespaces */
} HostFacts;

/* These two explain why namespaces could not be made or used, and give -1. */
int diagnose_namespaces(int errnum, Error *error);
int diagnose_namespaces_from(const HostFacts *facts, int errnum, Error *error);

/* @release is as `uname -r` prints it. */
int check_kernel_release(const char *release, Error *error);
/* Whether the open @directory, called @path, can hold an overlay's upper directory. Writes nothing. */
int check_state_file_system(int directory, const char *path, Error *error);

/*
 * One run of the user's ssh to a relay. It forwards a socket with a random name, and then asks the relay's program,
 * contrib/share/ephrun-relay, to give that socket the public name. The name is held for as long as that program's input
 * is open, so it ends with us however we end.
 */
#pragma once

#include <sys/types.h>

#include "src/base/buffer.h"
#include "src/base/error.h"

#define RELAY_USUAL_DIRECTORY "/run/ephrun-relay"

typedef struct SshPlan {
	const char *relay;
	const char *directory;
	const char *name;
	uint16_t port;
} SshPlan;

typedef struct Ssh {
	pid_t pid;
	int input;
	int output;
	int complaints;
	Buffer said; /* by the relay: what is not yet a whole line */
	Buffer complained; /* the same, by ssh */
	char *url; /* once the name leads here */
	char *refusal; /* the relay's word for why it does not */
	char *last_complaint;
	bool forward_refused;
	bool key_refused;
	bool port_closed; /* a visitor has found no server; the caller may reset this */
} Ssh;

#define SSH_NONE ((Ssh){ .input = -1, .output = -1, .complaints = -1 })

/* Refuses what ssh could take for an option, or for more than one thing. */
int ssh_check_plan(const SshPlan *plan, Error *error);
int ssh_start(Ssh *ssh, const SshPlan *plan, Error *error);
/* Reads what `output` and `complaints` have. False once the run is over. */
bool ssh_hear(Ssh *ssh);
/* Says why a run is over, and ends it. */
int ssh_explain(Ssh *ssh, const SshPlan *plan, Error *error);
/* Gives the relay a moment to free the name, and ends ssh. */
void ssh_clear(Ssh *ssh);

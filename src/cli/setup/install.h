/* Puts the servers and the skill in one agent's files, or takes them out. */
#pragma once

#include "src/cli/setup/hosts.h"

typedef struct Installer {
	const char *home;
	const Launch *launch;
	bool remove;
	bool adds_optional;
	Json *files; /* gets one item for each file, as the result of `setup` lists them */
	Json *warnings;
	bool failed;
} Installer;

/* contrib/skill/SKILL.md, built in. */
extern const unsigned char skill_text[];

void install_agent(Installer *installer, const Host *agent);

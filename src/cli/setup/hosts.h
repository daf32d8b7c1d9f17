/* The programs that can run MCP servers: where each keeps its settings, and how it wants a server described. */
#pragma once

#include "src/base/format/format.h"
#include "src/base/instance.h"

typedef enum EntryShape {
	ENTRY_PLAIN, /* command, args, env */
	ENTRY_TYPED, /* the same, and "type": "stdio" */
	ENTRY_OPENCODE,
	ENTRY_GOOSE,
} EntryShape;

/* How a server learns its project. */
typedef enum ProjectSource {
	PROJECT_INHERITED, /* the host starts it there */
	PROJECT_WORKSPACE, /* the host fills in ${workspaceFolder} */
	PROJECT_NAMED, /* the host starts it anywhere, so the entry names one */
} ProjectSource;

typedef struct Host {
	const char *name; /* for an agent, also its program's */
	const char *alias;
	const char *title;
	const Format *format; /* NULL for YAML, which is only printed */
	const char *section; /* the key above the servers */
	EntryShape shape;
	ProjectSource project;
	const char *where; /* for people; NULL for an agent, which is a host that setup edits */

	/* An agent's directory is $variable, else `directory` in $base_variable, else that in `base` in the home. */
	const char *variable;
	const char *base_variable;
	const char *base;
	const char *directory;
	bool settings_in_home; /* unless $variable is set */
	const char *settings[4]; /* the names that it reads; a new file gets the first */
} Host;

/* What is the same in the entries of all servers. */
typedef struct Launch {
	char *program;
	char *project; /* NULL to leave it to the host */
	Json *environment;
} Launch;

typedef struct Server {
	const char *name;
	const char *group;
	bool optional; /* it is added only on request, and kept right once it is there */
} Server;

/* Each ends with an item that has no name. */
extern const Host hosts[];
extern const Server servers[];
extern const Host other_host;
/* Those that choose an instance of ephrun; ends with NULL. */
extern const char *const instance_variables[];

/* Letter case, spaces and dashes do not matter. NULL if there is none. */
const Host *host_find(const char *name);
char *host_directory(const Host *agent, const char *home);
/* The settings files that exist, or else the one to make. */
void host_settings(const Host *agent, const char *home, StringList *paths);
bool host_is_installed(const Host *agent, const char *home);
const char *host_environment_key(const Host *host);
Json *host_entry(const Host *host, const Server *server, const Launch *launch);

int launch_locate(Launch *launch, const Instance *instance, Error *error);
void launch_clear(Launch *launch);

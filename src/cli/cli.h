/* One run of the command line: carrying out what was typed, and printing the answer. The ints are exit statuses. */
#pragma once

#include "src/base/instance.h"
#include "src/cli/console.h"
#include "src/cli/invocation.h"

typedef struct Cli {
	Invocation invocation;
	Instance instance;
	Console console;
	char *program;
} Cli;

void cli_clear(Cli *cli);
int cli_perform(Cli *cli);
/* What most commands do: one call, and its answer. */
int cli_call(Cli *cli);

/* Those of -C; -1 on failure. */
int cli_enter_directories(const StringList *directories, Error *error);
/* Adds `directory` and `environment`; -1 on failure. */
int cli_add_place(Json *params, Error *error);

/* command_mission.c: puts standard input in place of the argument @name if that is "-"; -1 on failure. */
int cli_read_text(Json *params, const char *name, Error *error);

/* These two give @status, unless the text could not be written. */
int cli_print_text(const Cli *cli, const Buffer *text, int status);
int cli_print_json(const Cli *cli, const Json *json, int status);
int cli_print_result(Cli *cli, const Json *result);
int cli_print_failure(Cli *cli, const Json *failure);
int cli_print_error(Cli *cli, const Error *error);

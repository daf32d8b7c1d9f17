/* A result or a failure, told to a person. Nothing here reads or writes anything but its arguments. */
#pragma once

#include "src/catalog/catalog.h"
#include "src/cli/page.h"

typedef struct Report {
	Page out; /* for stdout */
	Page notes; /* for stderr, afterwards */
	const char *program; /* how commands in hints begin */
	const Json *params; /* of the call */
	int64_t now_ms;
} Report;

void report_clear(Report *report);
void report_result(Report *report, const Operation *operation, const Json *result);
void report_failure(Report *report, const Json *failure);
/* Whether the result can be long enough for a pager. */
bool report_is_paged(const Operation *operation);

struct Cli;

/* What the command line adds to an operation's declaration. */
typedef struct Reporter {
	OperationId operation;
	void (*tell)(Report *report, const Json *result);
	bool paged;
	int (*perform)(struct Cli *cli); /* for a command that is more than one call; gives the exit status */
} Reporter;

const Reporter *reporter_of(const Operation *operation);

/* Each ends with { 0 }. Arrays by OperationId would each be one more page to relocate at every start. */
extern const Reporter conflicts_reporters[];
extern const Reporter files_reporters[];
extern const Reporter journal_reporters[];
extern const Reporter usage_reporters[];
extern const Reporter manage_reporters[];
extern const Reporter network_reporters[];
extern const Reporter ports_reporters[];
extern const Reporter limits_reporters[];
extern const Reporter image_reporters[];
extern const Reporter agent_reporters[];
extern const Reporter provenance_reporters[];
extern const Reporter fork_reporters[];
extern const Reporter export_reporters[];
extern const Reporter mission_reporters[];
extern const Reporter directory_reporters[];
extern const Reporter project_reporters[];
extern const Reporter control_reporters[];
extern const Reporter secret_reporters[];
extern const Reporter model_reporters[];
extern const Reporter library_reporters[];
extern const Reporter git_reporters[];
extern const Reporter serve_reporters[];
extern const Reporter token_reporters[];
extern const Reporter webhook_reporters[];
extern const Reporter transfer_reporters[];
extern const Reporter share_reporters[];
extern const Reporter node_reporters[];
extern const Reporter place_reporters[];
extern const Reporter mirror_reporters[];
extern const Reporter driver_reporters[];
extern const Reporter box_reporters[];
extern const Reporter mcp_reporters[];
extern const Reporter setup_reporters[];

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
	void (*tell)(Report *report, const Json *result);
	bool paged;
	int (*perform)(struct Cli *cli); /* for a command that is more than one call; gives the exit status */
} Reporter;

const Reporter *reporter_of(const Operation *operation);

/* Each by OperationId. */
extern const Reporter conflicts_reporters[OPERATION_COUNT];
extern const Reporter files_reporters[OPERATION_COUNT];
extern const Reporter journal_reporters[OPERATION_COUNT];
extern const Reporter usage_reporters[OPERATION_COUNT];
extern const Reporter manage_reporters[OPERATION_COUNT];
extern const Reporter network_reporters[OPERATION_COUNT];
extern const Reporter ports_reporters[OPERATION_COUNT];
extern const Reporter limits_reporters[OPERATION_COUNT];
extern const Reporter image_reporters[OPERATION_COUNT];
extern const Reporter agent_reporters[OPERATION_COUNT];
extern const Reporter provenance_reporters[OPERATION_COUNT];
extern const Reporter fork_reporters[OPERATION_COUNT];
extern const Reporter export_reporters[OPERATION_COUNT];
extern const Reporter mission_reporters[OPERATION_COUNT];
extern const Reporter directory_reporters[OPERATION_COUNT];
extern const Reporter project_reporters[OPERATION_COUNT];
extern const Reporter control_reporters[OPERATION_COUNT];
extern const Reporter secret_reporters[OPERATION_COUNT];
extern const Reporter model_reporters[OPERATION_COUNT];
extern const Reporter library_reporters[OPERATION_COUNT];
extern const Reporter git_reporters[OPERATION_COUNT];
extern const Reporter serve_reporters[OPERATION_COUNT];
extern const Reporter token_reporters[OPERATION_COUNT];
extern const Reporter webhook_reporters[OPERATION_COUNT];
extern const Reporter transfer_reporters[OPERATION_COUNT];
extern const Reporter share_reporters[OPERATION_COUNT];
extern const Reporter node_reporters[OPERATION_COUNT];
extern const Reporter place_reporters[OPERATION_COUNT];
extern const Reporter mirror_reporters[OPERATION_COUNT];
extern const Reporter driver_reporters[OPERATION_COUNT];
extern const Reporter box_reporters[OPERATION_COUNT];
extern const Reporter mcp_reporters[OPERATION_COUNT];
extern const Reporter setup_reporters[OPERATION_COUNT];

/* The records of the commands that sessions have run. */
#pragma once

#include "overlay/workspace.h"
#include "runtime/runtime.h"
#include "src/base/json.h"

extern const char command_schema[];

/* What is to become of the session when a command ends. These numbers are stored. */
typedef enum Afterwards {
	AFTER_NOTHING = 0,
	AFTER_ONE_OFF = 1 << 0, /* close it unless it holds work */
	AFTER_PUBLISH = 1 << 1,
	AFTER_REMOVE = 1 << 2,
	AFTER_KEEP_RECORD = 1 << 3, /* someone may yet ask how it went, or it held earlier work: close, never delete */
	AFTER_ANY_BRANCH = 1 << 4,
	AFTER_PUBLISH_WORK = 1 << 5, /* of a one-off: publish, on success, where it would be kept */
	AFTER_AWAITED = 1 << 6, /* the supervisor runs it for itself, and deletes the session */
	AFTER_FROM_AFAR = 1 << 7, /* its client may lose the connection, and ask later: a one-off is kept as spent */
} Afterwards;

typedef struct CommandRecord {
	uint32_t number;
	unsigned afterwards;
	ShortText operation_id;
	bool ended;
	CommandEnd end;
} CommandRecord;

typedef struct CommandRecordList {
	CommandRecord *items;
	size_t count;
	size_t capacity;
} CommandRecordList;

int command_record_start(Db *db, int64_t workspace, const CommandRecord *record, const Json *argv, bool terminal,
			 Error *error);
int command_record_end(Db *db, int64_t workspace, const CommandEnd *end, Error *error);
/* @outcome is what `wait` adds to the command's own fields. @end is written too, in case that has failed. */
int command_record_settle(Db *db, int64_t workspace, const CommandEnd *end, const Json *outcome, Error *error);
/* For one that never ran: neither it nor its event counts as the work of its operation any more. */
int command_record_disown(const Stack *stack, int64_t workspace, CommandRecord *record, Error *error);
int command_record_forget(Db *db, int64_t workspace, uint32_t number, Error *error);

/* How many bytes of its output the answers to exec and command.write have covered. */
int command_record_get_shown(Db *db, int64_t workspace, uint32_t number, uint64_t *bytes, Error *error);
int command_record_set_shown(Db *db, int64_t workspace, uint32_t number, uint64_t bytes, Error *error);

/* The highest number so far, or 0. */
int command_record_last(Db *db, int64_t workspace, uint32_t *number, Error *error);
int command_record_list_unsettled(Db *db, int64_t workspace, CommandRecordList *records, Error *error);
/* Appends, as text, the ids of the sessions that have such. */
int command_record_list_unsettled_sessions(Db *db, StringList *ids, Error *error);
/* Appends, as text, the settled commands that are too old to keep, now that there is one with number @last. */
int command_record_list_expired(Db *db, int64_t workspace, uint32_t last, StringList *numbers, Error *error);
/* The id of the command that an operation started, or NULL. */
int command_record_find_operation(Db *db, const char *operation_id, char **id, Error *error);

/* Appends to @array the command @number, or with 0 all; with @outcome, each has its outcome too. */
int command_record_describe(Db *db, int64_t workspace, const char *session, uint32_t number, bool outcome, Json *array,
			    Error *error);
void command_describe_end(Json *json, const CommandEnd *end);
void command_describe_limits(Json *json, uint32_t limits_hit);

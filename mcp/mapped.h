/*
 * A mapped set: another server's tools, as a table over the catalog. A call of one is an Errand, which goes from step
 * to step. Each step either asks for one operation and names the step that gets its result, or answers. None waits,
 * and nothing outlasts the errand, so what must be remembered between calls is the supervisor's to keep.
 */
#pragma once

#include "src/catalog/catalog.h"

/* The member of McpOptions.implied that holds what the user chose for a mapped set. No operation is sent it. */
#define MAPPED_CHOICES "choices"

typedef struct Errand Errand;

/* @outcome is borrowed: the last operation's result or failure, and NULL for an errand's first step. */
typedef void Step(Errand *errand, const Json *outcome);

/* A tool's argument that goes to the operation as it is. */
typedef struct Passing {
	const char *argument;
	const char *param;
} Passing;

typedef struct MappedTool {
	const char *name;
	const char *description;
	const Argument *arguments;
	bool read_only;
	bool destructive;
	/* Finds or checks what the tool acts on, and then calls errand_perform(). May be NULL. */
	Step *prepare;
	/* A tool with steps of its own has `perform`. Any other is one call of `operation`, with `tell` to answer. */
	Step *perform;
	OperationId operation;
	const char *defaults; /* a JSON object of params, or NULL */
	const Passing *passings; /* ends with an empty one */
	Step *tell;
	Step *excuse; /* gets that call's failure; may be NULL */
} MappedTool;

typedef struct MappedResource {
	const char *uri;
	const char *name;
	const char *description;
	const char *type;
	const char *text;
	const MappedTool *reader; /* in place of that: the first block of its answer is the text */
} MappedResource;

typedef struct MappedPrompt {
	const char *name;
	const char *description;
	const Argument *arguments;
	void (*write)(const Json *arguments, Buffer *text);
} MappedPrompt;

typedef struct MappedSet {
	const char *name;
	const char *instructions;
	const MappedTool *const *tables; /* ends with NULL, and each with a tool that has no name */
	/* A set has both or neither. Each ends with an empty one. */
	const MappedResource *resources;
	const MappedPrompt *prompts;
	/* As a server in JavaScript: integers are declared as numbers, and unknown arguments are no failure. */
	bool lenient;
	/* May reword each result and failure before a step gets it, and add warnings. */
	void (*review)(Errand *errand, Json *outcome);
} MappedSet;

struct Errand {
	const MappedSet *set;
	const MappedTool *tool;
	Json *arguments; /* checked; those that are null or say nothing are left out */
	Json *common; /* params for every operation that takes them. At first, the server's implied arguments */
	Json *memo; /* for the steps, to hand things on */
	StringList warnings; /* of every operation so far; the answer has them all */

	/* After each step there is either an answer, or the next call. */
	Json *answer;
	OperationId operation;
	Json *params; /* for whoever makes the call to take over */
	Step *then;
	Step *otherwise;
};

/* Takes the first step. @arguments may be NULL. A fault in them is answered at once. */
Errand *errand_start(const MappedSet *set, const MappedTool *tool, const Json *arguments, const Json *implied);
/* Takes the next, with the result or else the failure of the call that was asked for. */
void errand_continue(Errand *errand, Json *result, Json *failure);
void errand_free(Errand *errand);

/* For steps. */

/* Gives the params, to be added to. A failure goes to @otherwise, or if that is NULL, is the answer. */
Json *errand_call(Errand *errand, OperationId operation, Step *then, Step *otherwise);
/* The same for the operation in the tool's table entry. */
Json *errand_call_as_mapped(Errand *errand);
void errand_perform(Errand *errand);

static inline const char *errand_string(const Errand *errand, const char *argument)
{
	return json_get_string(errand->arguments, argument);
}

static inline const Json *errand_choices(const Errand *errand)
{
	return json_get(errand->common, MAPPED_CHOICES);
}

_printf_(2, 3) void errand_warn(Errand *errand, const char *format, ...);

/* These take over @object, which becomes `structuredContent`. Here the text is that object as JSON. */
void errand_answer(Errand *errand, Json *object, bool is_error);
/* Here it is @text, and warnings follow in a block of their own. */
void errand_answer_text(Errand *errand, Json *object, const Buffer *text);
/* A sentence, which is `message` in the object. */
_printf_(2, 3) void errand_say(Errand *errand, const char *format, ...);
void errand_fail(Errand *errand, const Error *error);
/* Answers with a failure as the supervisor gave it. */
Step errand_pass_failure;

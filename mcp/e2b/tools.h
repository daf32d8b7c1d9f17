/* What the files of the e2b set share. Names and the shapes of answers are the package's, since programs read them. */
#pragma once

#include "mcp/mapped.h"
#include "src/base/text.h"
#include "src/catalog/declare.h"

#define E2B_HOME "/home/user"
#define E2B_BASE_TEMPLATE "base"

/* clang-format off */
#define SANDBOX_ID { "sandboxId", VALUE_STRING, .required = true, .help = "From sandbox_create." }
#define PASSINGS(...) (const Passing[]) { __VA_ARGS__, END }
/* clang-format on */

extern const MappedTool e2b_lifecycle_tools[];
extern const MappedTool e2b_url_tools[];
extern const MappedTool e2b_command_tools[];
extern const MappedTool e2b_file_tools[];
extern const MappedTool e2b_git_tools[];

/* place.c: the ways to prepare. Each makes later calls act on what it has found. */

/* The project that holds this server's sandboxes. */
Step e2b_find_project;
/* The sandbox of `sandboxId`: one that runs; that or a paused one; those or one that has expired. */
Step e2b_find_running, e2b_find_open, e2b_find_resumable;
/* What those found, as an item of session.list. */
const Json *e2b_session(const Errand *errand);
/* The labels for a new sandbox, and whether an item of session.list has such. */
Json *e2b_make_labels(const char *template, const Json *metadata);
const Json *e2b_labels_of(const Json *session);
/* The flag by which the user's own commands reach that project, such as "--sandbox 1a2b". */
char *e2b_place_flag(const Errand *errand);

/* logins.c */

bool e2b_has_login(const Errand *errand);
/* To the params of a command. */
void e2b_add_logins(const Errand *errand, Json *params);

/* words.c */

/* Over HTTP the server has no command line, so advice must not name its flags. */
static inline bool e2b_has_flags(const Errand *errand)
{
	return errand_choices(errand);
}

void e2b_review(Errand *errand, Json *outcome);
/* As JavaScript writes a Date. */
void e2b_set_time(Json *object, const char *key, int64_t time_ms);
/* Appends bytes as text: each that is no part of a character becomes U+FFFD. Gives whether there was any. */
bool e2b_append_text(Buffer *out, const char *data, size_t size);
/* Copies a member, if it is there, under another name. */
void e2b_copy(Json *object, const char *key, const Json *from, const char *from_key);
/* {"message": @message}, to be added to. */
Json *e2b_message(const char *message);
/* Answers with @list as the text, or if it is empty, with the sentence @none. Takes it over, as the member @key. */
void e2b_answer_list(Errand *errand, const char *key, Json *list, const char *none);

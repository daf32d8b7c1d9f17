/* Usage lines and help, from the catalog. */
#pragma once

#include "src/catalog/catalog.h"

/* "ephrun diff [OPTIONS] [NAME] [-- PATH...]", with no newline. */
void help_usage(Buffer *out, const Operation *operation);
void help_command(Buffer *out, const Operation *operation);
/* All commands, or those whose first word is @group. */
void help_overview(Buffer *out, const char *group);
/* Appends @text in lines of at most @width, and a newline. The first goes on at @indent, as the others start. */
void help_wrap(Buffer *out, const char *text, size_t indent, size_t width);

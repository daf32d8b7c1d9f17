/* An order: the part of a session's terms that its worker carries out. The rest stays with the owner. */
#pragma once

#include "src/supervisor/request.h"

/* On the owner: refuses terms that name what only this machine has. */
int order_check(const Terms *terms, Error *error);
/* Whether a variable of a caller's that the allowlist lets through means the same on another machine. */
bool order_variable_travels(const char *variable);
Json *order_write(const Terms *terms);
/* On the worker: what the owner @node asks for, if the settings of @request give it. @order is hostile. */
int order_read(const Request *request, const char *node, const Json *order, Terms *asked, Error *error);

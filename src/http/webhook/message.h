/* A webhook's request, as version 1.0.0 of the Standard Webhooks specification has it. */
#pragma once

#include "src/base/json.h"

/* Allocated: "whsec_", and 32 random bytes in base64. */
char *message_new_secret(Error *error);
/* Allocated: {"type", "timestamp", "data"}. */
char *message_body(const Json *event, const char *tenant);
/* Appends the headers of an attempt that is made now. */
void message_sign(const char *secret, const char *id, const char *body, StringList *headers);

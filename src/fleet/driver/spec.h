/* The payload of a driver's `create`, from a session's terms. */
#pragma once

#include "runtime/image/store.h"
#include "src/supervisor/session.h"

/* @files_bytes is the size of what the guest will be given. */
Json *spec_for(const Session *session, uint64_t files_bytes);
/* Makes @image the root. In the guest its files belong to @user and @group. */
void spec_add_image(Json *payload, const Image *image, uid_t user, gid_t group);
/* The most that such a guest can hold. */
uint64_t spec_capacity(const Json *payload);

/*
 * The implied argument `access`: whose call it is, when it came over HTTP. It is {"token", "groups", "tenant"}, and may
 * be stored as it is. NULL stands for the user, who has every right. The supervisor decides each call; these are for
 * what is done on a token's behalf outside of one.
 */
#pragma once

#include "src/catalog/catalog.h"

#define ACCESS_ARGUMENT "access"
#define ACCESS_ADMIN "admin"
/* In the order of OperationGroup, and then the one that stands for all that the user can do. */
#define ACCESS_GROUPS "runtime", "management", "observability", "missions", ACCESS_ADMIN

const char *access_group_name(OperationGroup group);
bool access_is_admin(const Json *access);
/* An admin has them all. */
bool access_has_group(const Json *access, OperationGroup group);
/* NULL if it is held to none. */
const char *access_tenant(const Json *access);
/* @tenant is a sandbox's. NULL is for what belongs to no tenant, which a tenant's token does not reach. */
bool access_reaches_tenant(const Json *access, const char *tenant);
/* The token's id, for tokens_is_good(); NULL for the user. */
const char *access_token(const Json *access);

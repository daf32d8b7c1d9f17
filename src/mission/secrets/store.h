/*
 * The store: one file for each secret, replaced whole. Its hosts can be read without the key, and are authenticated
 * with the value and the name, so no edit of the file sends the value elsewhere.
 */
#pragma once

#include "src/mission/secrets/key.h"
#include "src/mission/secrets/secrets.h"

#define SECRETS_MAX 1024
#define SECRET_HOSTS_MAX 64
#define SECRET_VALUE_MAX (32 * KIB)

/* The error does not repeat @name, which may be a value in the wrong place. */
int store_check_name(const char *name, Error *error);
/* Sorted. */
int store_list(const Supervisor *supervisor, StringList *names, Error *error);
/* Without @key, the value is left out. ERROR_NOT_FOUND if there is none. */
int store_read(const Supervisor *supervisor, const Key *key, const char *name, Secret *secret, Error *error);
int store_write(const Supervisor *supervisor, const Key *key, const Secret *secret, Error *error);
/* One that is not there is no failure. */
int store_remove(const Supervisor *supervisor, const char *name, Error *error);

/* ephrun-node gives up all files but its credentials, which Landlock knows by their inodes. */
#pragma once

#include "src/base/error.h"

/* Before any other thread starts. */
int node_confine(Error *error);
/* Whether one has been made or replaced since, so that only a new process can read it. */
bool node_credentials_are_replaced(void);

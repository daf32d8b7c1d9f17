/* `ephrun http`: keeps a name on the user's relay leading to a local port, until a signal or its time ends that. */
#pragma once

#include "src/cli/cli.h"

int tunnel_perform(Cli *cli);

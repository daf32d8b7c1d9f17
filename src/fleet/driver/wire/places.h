/* Where the parts of a microvm session find each other. */
#pragma once

/* In the session at home. Both are mounts in its read-only root, so nothing there can put another in their place. */
#define HOME_PROGRAM "/ephrun-guest"
#define HOME_DESK "/.ephrun-desk"
/* A third mount. It is not empty while the guest may have changes that home has not. */
#define HOME_BEHIND "/.ephrun-behind"
#define LOSS_TEXT "whatever it wrote after its last exchange of files is lost"
/* Writable, and as new as the session's runtime. */
#define HOME_STATE "/run/ephrun-guest"

/* On the desk. */
#define DESK_PLAN "plan"
#define DESK_SOCKET "socket" /* each connection is a channel to the guest */
#define DESK_QUIT "quit" /* a connection has the keeper delete the guest */
#define DESK_SYNC_LOCK "sync" /* held while files are on their way */
#define DESK_BUSY_LOCK "busy" /* shared by all stand-ins */
#define DESK_ATTENDANT_LOCK "attendant"
#define DESK_ALIVE_LOCK "alive" /* the keeper has it for as long as its guest is of use */

/* In the guest. */
#define GUEST_STATE "/.ephrun"
#define GUEST_PROGRAM GUEST_STATE "/guest"

/* Before the name of each of a command's variables, which must not act on its stand-in. */
#define VARIABLE_PREFIX "GUEST_"

/* In the state directory, one directory for each guest that may exist. Its keeper holds a lock on it. */
#define GUESTS "guests"
#define GUEST_RECORD "record.json"
#define GUEST_RECORD_VERSION 1

/* Init's stderr: what it, or a helper that it has forked, says as it dies. Commands never have it. */
#pragma once

/* Begins SESSION_INIT_LOG afresh. On a full disk there is none. */
void last_words_open(int directory);
/* Keeps the log short. Helpers can die again and again, so this follows each child's end. */
void last_words_trim(void);

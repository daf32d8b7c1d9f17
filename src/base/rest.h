/* For the programs that each session keeps: with a thousand sessions, what a burst of work leaves behind adds up. */
#pragma once

/* How long such a program waits for more work before it rests. */
#define REST_AFTER_MS 2000

/* Gives the kernel back the unused parts of the heap and of the stack. For the main thread alone. */
void rest_give_back_memory(void);

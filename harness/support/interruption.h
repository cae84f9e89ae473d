/* Stopping early on a signal such as Ctrl-C, without losing the cells that have finished. */
#pragma once

/* From this call on, SIGINT, SIGTERM, SIGPIPE and SIGHUP are noted and do not end the program. */
void interruption_watch(void);

/* The signal that asked the run to stop, or 0. */
int interruption_signal(void);

/* Asks the run to stop, as the signal `number` would. */
void interruption_note(int number);

/* The same, where the ranks must all decide alike. Each must call it, and waits for the others. */
int interruption_on_any_rank(void);

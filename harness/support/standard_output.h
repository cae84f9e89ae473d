/* Noticing that standard output could not be written, as on a full disk. A failure does not stop
 * the run, whose result file may still be written; it changes the exit status. */
#pragma once

#include <stddef.h>

/* As fflush and fwrite, but the cause of a failure is kept for the message. */
void standard_output_flush(void);
void standard_output_write(const void *data, size_t size);

/* Flushes, and exits with EXIT_WRONG if any output has been lost. */
void standard_output_check(void);

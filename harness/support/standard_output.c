/* Writes to standard output, and remembers why a write failed. */
#include "support/standard_output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "support/fatal.h"

/* The errno of the last failed write: a stream remembers that a write failed, but not why. It stays
 * 0 if the failure happened inside printf. */
static int write_errno;

void standard_output_flush(void) {
    if (fflush(stdout) != 0)
        write_errno = errno;
}

void standard_output_write(const void *data, size_t size) {
    if (fwrite(data, 1, size, stdout) != size)
        write_errno = errno;
}

void standard_output_check(void) {
    standard_output_flush();
    if (ferror(stdout))
        die(EXIT_WRONG, "cannot write to standard output%s%s", write_errno ? ": " : "",
            write_errno ? strerror(write_errno) : "");
}

#include "support/standard_output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "support/fatal.h"

/* A stream remembers that a write failed, but not why. Zero if only printf saw the failure. */
static int cause;

void standard_output_flush(void) {
    if (fflush(stdout) != 0)
        cause = errno;
}

void standard_output_write(const void *data, size_t size) {
    if (fwrite(data, 1, size, stdout) != size)
        cause = errno;
}

void standard_output_check(void) {
    standard_output_flush();
    if (ferror(stdout))
        die(EXIT_WRONG, "cannot write to standard output%s%s", cause ? ": " : "",
            cause ? strerror(cause) : "");
}

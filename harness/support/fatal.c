/* Prints a fatal error and exits, without running the atexit handlers. */
#include "support/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void die(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fflush(stdout);
    (void)fputs("skewjoin-bench: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    _Exit(status);
}

void *must(void *allocated) {
    if (!allocated)
        die(EXIT_WRONG, "out of memory");
    return allocated;
}

/* Prints a fatal error and exits, without running the atexit handlers. */
#include "support/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/ranks.h"

void die(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fflush(stdout);
    /* All ranks find the same mistake in the flags. The leader's exit should end the others before
     * they repeat its message. */
    if (status == EXIT_USAGE && !ranks_is_leader())
        sleep(5);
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

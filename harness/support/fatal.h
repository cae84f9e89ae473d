/* Ending the program with a message and an exit status. */
#pragma once

enum { EXIT_WRONG = 1, EXIT_USAGE = 2 };

/* Prints the message and exits with `status`. */
_Noreturn void die(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Exits instead of returning NULL. */
void *must(void *allocated);

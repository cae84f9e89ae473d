/* The file that --out names: written by rename, so that a failure leaves the old one whole. The new
 * file keeps the old one's permissions, and is gzipped if its name ends in .gz. */
#pragma once

#include <stdio.h>

/* Call before the run. Exits if out_file_write would be unable to write the file. */
void out_file_check(const char *path);

/* Exits if the file cannot be written. `print` must not close its stream, and need not check it for
 * errors. */
void out_file_write(const char *path, void (*print)(const void *state, FILE *file),
                    const void *state);

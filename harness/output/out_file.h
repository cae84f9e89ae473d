/* The file that --out names: written by rename, so that a failure leaves the old one whole. The new
 * file keeps the old one's permissions, and is gzipped if its name ends in .gz. */
#pragma once

#include <stdio.h>

/* Exits if the file could not be written later. */
void out_file_check(const char *path);

/* Exits if it cannot be written. `print` leaves the file open, and its errors on it. */
void out_file_write(const char *path, void (*print)(const void *state, FILE *file),
                    const void *state);

/* Arrow extension types, which give stored values a meaning of their own. */
#pragma once

#include "base/base.h"

/* Sets *extension to the name and parameters of the extension in a field's metadata, as one
 * printable string that the caller frees, or to NULL if there is no extension. The parameters are
 * part of the type: periods of days are not periods of months. False if out of memory. */
bool sj_read_extension(const char *metadata, char **extension);

/* Arrow extension types, which give stored values a meaning of their own. */
#pragma once

#include "base/base.h"

/* Sets *extension to NULL if a field's Arrow metadata names no extension. Otherwise it is the name
 * and the parameters as one printable text, to be freed: periods of days are not periods of months.
 * False if out of memory. */
bool sj_read_extension(const char *metadata, char **extension);

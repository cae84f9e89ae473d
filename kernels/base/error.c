#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void write_at(sj_error *error, size_t at, const char *format, va_list arguments) {
    (void)vsnprintf(error->message + at, sizeof error->message - at, format, arguments);
}

sj_status sj_refuse(sj_error *error, sj_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (error)
        write_at(error, 0, format, arguments);
    va_end(arguments);
    return status;
}

void sj_error_append(sj_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (error)
        write_at(error, strlen(error->message), format, arguments);
    va_end(arguments);
}

bool sj_fail(sj_outcome *outcome, sj_status status, const char *format, ...) {
    sj_status expected = SJ_OK;
    va_list arguments;
    va_start(arguments, format);
    if (atomic_compare_exchange_strong(&outcome->status, &expected, status))
        write_at(&outcome->error, 0, format, arguments);
    va_end(arguments);
    return false;
}

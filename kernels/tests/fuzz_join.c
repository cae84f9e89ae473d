/* A libFuzzer target for the join API. docs/development.md says how to run it. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/random_join.h"

/* Joins the bytes to themselves as a column of any format, well-formed or not. Only a string
 * column's last offset is made valid, because that is how Arrow states the size of the data. The
 * library may refuse the column, but must not read outside its buffers. */
static void join_rubbish(sj_context *context, const uint8_t *bytes, size_t size) {
    char format[8] = {0};
    if (size < sizeof format + 16)
        return;
    memcpy(format, bytes, sizeof format - 1);
    const size_t slots = size / 16 * 16;
    uint8_t *values = memcpy(test_allocate(slots), bytes + size - slots, slots);
    const size_t rows = slots / 16 / 2;
    const void *data = bytes;
    const int64_t data_size = (int64_t)size;
    if (strchr("uzUZ", format[0]) && format[0])
        sj_set_code(values, rows, strchr("uz", format[0]) ? 4 : 8, size);
    const sj_column words = {"s", rows, bytes, .offset = 0};
    sj_column column = {format,         rows, values, .data = &data, .data_sizes = &data_size,
                        .data_count = 1};
    column.dictionary = bytes[7] & 1 ? &words : NULL;
    column.validity = bytes[7] & 2 ? bytes : NULL;
    const sj_input input = {&column, 1, 1};
    const sj_options options = {.kind = SJ_JOIN_FULL, .nulls_equal = bytes[7] & 4};
    sj_result *result = NULL;
    if (format[0] != 'w') /* a fixed-size binary's width could exceed the buffer */
        sj_join(context, &input, &input, &options, &result, NULL);
    sj_result_release(result);
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static sj_context *context;
    if (!context && sj_context_create(NULL, &context, NULL) != SJ_OK)
        abort();
    join_rubbish(context, bytes, size);
    const char *fault = random_join(context, bytes, size, 2500);
    fault = fault ? fault : random_chain(context, bytes, size, 300);
    if (fault) {
        (void)fprintf(stderr, "%s\n", fault);
        abort();
    }
    return 0;
}

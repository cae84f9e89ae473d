#include "keys/type.h"

#include <stdio.h>
#include <stdlib.h>

enum { SECONDS_A_DAY = 86400, MOST_DECIMAL_DIGITS = 38 };

/* Formats that end in a colon take parameters. */
static const struct known_type {
    const char *format, *name;
    sj_meaning meaning;
    sj_storage storage;
    int scale;
} KNOWN[] = {
    {"l", "int64", SJ_MEANS_NUMBER, {SJ_LAYOUT_SIGNED, 8}, 0},
    {"i", "int32", SJ_MEANS_NUMBER, {SJ_LAYOUT_SIGNED, 4}, 0},
    {"s", "int16", SJ_MEANS_NUMBER, {SJ_LAYOUT_SIGNED, 2}, 0},
    {"c", "int8", SJ_MEANS_NUMBER, {SJ_LAYOUT_SIGNED, 1}, 0},
    {"L", "uint64", SJ_MEANS_NUMBER, {SJ_LAYOUT_UNSIGNED, 8}, 0},
    {"I", "uint32", SJ_MEANS_NUMBER, {SJ_LAYOUT_UNSIGNED, 4}, 0},
    {"S", "uint16", SJ_MEANS_NUMBER, {SJ_LAYOUT_UNSIGNED, 2}, 0},
    {"C", "uint8", SJ_MEANS_NUMBER, {SJ_LAYOUT_UNSIGNED, 1}, 0},
    {"d:", "decimal", SJ_MEANS_NUMBER, {SJ_LAYOUT_SIGNED, 16}, 0},
    {"n", "null", SJ_MEANS_NOTHING, {SJ_LAYOUT_NONE, 0}, 0},
    {"b", "bool", SJ_MEANS_BOOLEAN, {SJ_LAYOUT_BITS, 1}, 0},
    {"g", "float64", SJ_MEANS_FLOAT, {SJ_LAYOUT_FLOAT, 8}, 0},
    {"f", "float32", SJ_MEANS_FLOAT, {SJ_LAYOUT_FLOAT, 4}, 0},
    {"e", "float16", SJ_MEANS_FLOAT, {SJ_LAYOUT_FLOAT, 2}, 0},
    {"u", "string", SJ_MEANS_STRING, {SJ_LAYOUT_OFFSETS, 4}, 0},
    {"U", "large_string", SJ_MEANS_STRING, {SJ_LAYOUT_OFFSETS, 8}, 0},
    {"vu", "string_view", SJ_MEANS_STRING, {SJ_LAYOUT_VIEWS, 16}, 0},
    {"z", "binary", SJ_MEANS_BINARY, {SJ_LAYOUT_OFFSETS, 4}, 0},
    {"Z", "large_binary", SJ_MEANS_BINARY, {SJ_LAYOUT_OFFSETS, 8}, 0},
    {"vz", "binary_view", SJ_MEANS_BINARY, {SJ_LAYOUT_VIEWS, 16}, 0},
    {"w:", "fixed_size_binary", SJ_MEANS_BINARY, {SJ_LAYOUT_FIXED, 0}, 0},
    {"tdD", "date32", SJ_MEANS_DATE, {SJ_LAYOUT_SIGNED, 4}, 0},
    {"tdm", "date64", SJ_MEANS_DATE, {SJ_LAYOUT_SIGNED, 8}, 3},
    {"tts", "time32[s]", SJ_MEANS_TIME, {SJ_LAYOUT_SIGNED, 4}, 0},
    {"ttm", "time32[ms]", SJ_MEANS_TIME, {SJ_LAYOUT_SIGNED, 4}, 3},
    {"ttu", "time64[us]", SJ_MEANS_TIME, {SJ_LAYOUT_SIGNED, 8}, 6},
    {"ttn", "time64[ns]", SJ_MEANS_TIME, {SJ_LAYOUT_SIGNED, 8}, 9},
    {"tDs", "duration[s]", SJ_MEANS_DURATION, {SJ_LAYOUT_SIGNED, 8}, 0},
    {"tDm", "duration[ms]", SJ_MEANS_DURATION, {SJ_LAYOUT_SIGNED, 8}, 3},
    {"tDu", "duration[us]", SJ_MEANS_DURATION, {SJ_LAYOUT_SIGNED, 8}, 6},
    {"tDn", "duration[ns]", SJ_MEANS_DURATION, {SJ_LAYOUT_SIGNED, 8}, 9},
    {"tss:", "timestamp[s]", SJ_MEANS_LOCAL_TIMESTAMP, {SJ_LAYOUT_SIGNED, 8}, 0},
    {"tsm:", "timestamp[ms]", SJ_MEANS_LOCAL_TIMESTAMP, {SJ_LAYOUT_SIGNED, 8}, 3},
    {"tsu:", "timestamp[us]", SJ_MEANS_LOCAL_TIMESTAMP, {SJ_LAYOUT_SIGNED, 8}, 6},
    {"tsn:", "timestamp[ns]", SJ_MEANS_LOCAL_TIMESTAMP, {SJ_LAYOUT_SIGNED, 8}, 9},
};

static const struct known_type *find_known(const char *format) {
    for (const struct known_type *known = KNOWN; known < KNOWN + SJ_COUNT(KNOWN); known++) {
        const size_t length = strlen(known->format);
        if (strncmp(format, known->format, length + (known->format[length - 1] != ':')) == 0)
            return known;
    }
    return NULL;
}

/* Reads up to `most` comma-separated integers. Returns how many, or 0 if anything else is there. */
static size_t parse_integers(const char *text, long *numbers, size_t most) {
    for (size_t count = 0; count < most; count++) {
        char *end = NULL;
        numbers[count] = strtol(text, &end, 10);
        if (end == text || numbers[count] < INT32_MIN / 2 || numbers[count] > INT32_MAX / 2)
            return 0;
        if (*end != ',')
            return *end ? 0 : count + 1;
        text = end + 1;
    }
    return 0;
}

static bool apply_parameters(const char *text, sj_type *type) {
    long numbers[3] = {0, 0, 128};
    if (type->meaning == SJ_MEANS_LOCAL_TIMESTAMP) {
        type->meaning = *text ? SJ_MEANS_INSTANT : SJ_MEANS_LOCAL_TIMESTAMP;
        return true;
    }
    if (type->meaning == SJ_MEANS_BINARY) {
        const bool valid = parse_integers(text, numbers, 1) && numbers[0] >= 0;
        type->values.width = (size_t)numbers[0];
        return valid;
    }
    const bool valid = parse_integers(text, numbers, 3) >= 2;
    const long bits = numbers[2];
    type->scale = (int)numbers[1];
    type->values = (sj_storage){bits == 256 ? SJ_LAYOUT_FIXED : SJ_LAYOUT_SIGNED, (size_t)bits / 8};
    type->meaning = bits == 256 ? SJ_MEANS_DECIMAL256 : SJ_MEANS_NUMBER;
    return valid && (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static void add_to_name(sj_type *type, const char *before, const char *text, const char *after) {
    const size_t at = strlen(type->name);
    if (text && *text)
        (void)snprintf(type->name + at, sizeof type->name - at, "%s%s%s", before, text, after);
}

bool sj_type_of(const sj_column *column, sj_type *type) {
    const sj_column *values = column->dictionary ? column->dictionary : column;
    *type = (sj_type){.extension = column->extension ? column->extension : "", .factor = 1};
    const struct known_type *known = values->dictionary ? NULL : find_known(values->format);
    if (!known) {
        add_to_name(type, "Arrow format \"", values->format, "\"");
        return false;
    }
    type->meaning = known->meaning;
    type->values = known->storage;
    type->scale = known->scale;
    if (known->meaning == SJ_MEANS_DATE && known->scale == 0)
        type->factor = SECONDS_A_DAY;

    const char *colon = strchr(values->format, ':');
    memcpy(type->name, known->name, strlen(known->name));
    add_to_name(type, "(", colon ? colon + 1 : NULL, ")");
    add_to_name(type, " as ", type->extension, "");
    if (colon && !apply_parameters(colon + 1, type))
        return false;
    if (!column->dictionary)
        return true;

    const struct known_type *indices = find_known(column->format);
    if (!indices || indices->meaning != SJ_MEANS_NUMBER || indices->storage.width > 8) {
        add_to_name(type, " indexed by Arrow format \"", column->format, "\"");
        return false;
    }
    type->indices = indices->storage;
    return true;
}

bool sj_types_reconcile(sj_type types[2]) {
    sj_type *coarse = &types[types[SJ_RIGHT].scale < types[SJ_LEFT].scale];
    sj_type *fine = &types[coarse == &types[SJ_LEFT]];
    if (coarse->meaning == SJ_MEANS_NOTHING || fine->meaning == SJ_MEANS_NOTHING) {
        coarse->factor = fine->factor = 1;
        return true;
    }
    const int digits = fine->scale - coarse->scale;
    if (coarse->meaning != fine->meaning || strcmp(coarse->extension, fine->extension) != 0 ||
        digits > (fine->meaning == SJ_MEANS_DECIMAL256 ? 0 : MOST_DECIMAL_DIGITS))
        return false;
    for (int i = 0; i < digits; i++)
        coarse->factor *= 10;
    coarse->factor /= fine->factor;
    fine->factor = 1;
    return true;
}

/* Parses Arrow format strings into types, and reconciles the types of a key's two sides. */
#include "arrow/type.h"

#include <stdio.h>
#include <stdlib.h>

enum { SECONDS_A_DAY = 86400, MOST_DECIMAL_DIGITS = 38 };

/* The types that can be keys. Formats that end in a colon take parameters. */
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
    {"_pli128", "int128", SJ_MEANS_NUMBER, {SJ_LAYOUT_SIGNED, 16}, 0}, /* these two are Polars' */
    {"_plu128", "uint128", SJ_MEANS_NUMBER, {SJ_LAYOUT_UNSIGNED, 16}, 0},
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
    {"tiM", "month_interval", SJ_MEANS_MONTHS, {SJ_LAYOUT_SIGNED, 4}, 0},
    {"tiD", "day_time_interval", SJ_MEANS_DAYS_AND_TIME, {SJ_LAYOUT_SIGNED, 8}, 0},
    {"tin", "month_day_nano_interval", SJ_MEANS_MONTHS_DAYS_AND_TIME, {SJ_LAYOUT_FIXED, 16}, 0},
};

/* The library's own formats for run-end encoding: "+r", then the format of the run ends. */
static const struct known_type RUNS[] = {
    {"+rs", .storage = {SJ_LAYOUT_RUN_ENDS, 2}},
    {"+ri", .storage = {SJ_LAYOUT_RUN_ENDS, 4}},
    {"+rl", .storage = {SJ_LAYOUT_RUN_ENDS, 8}},
};

static const struct known_type SPANS[] = {
    {"string spans", "string", SJ_MEANS_STRING, {SJ_LAYOUT_SPANS, 16}, 0},
    {"binary spans", "binary", SJ_MEANS_BINARY, {SJ_LAYOUT_SPANS, 16}, 0},
};

/* Types that cannot be keys, listed so that the error message can name them. */
static const struct known_type NESTED[] = {
    {"+s", "struct"},
    {"+l", "list"},
    {"+L", "large_list"},
    {"+vl", "list_view"},
    {"+vL", "large_list_view"},
    {"+w:", "fixed_size_list"},
    {"+m", "map"},
    {"+ud:", "dense_union"},
    {"+us:", "sparse_union"},
};

static const struct known_type *find_in(const struct known_type *table, size_t count,
                                        const char *format) {
    for (const struct known_type *known = table; known < table + count; known++) {
        const size_t length = strlen(known->format);
        if (strncmp(format, known->format, length + (known->format[length - 1] != ':')) == 0)
            return known;
    }
    return NULL;
}

#define FIND(table, format) find_in(table, SJ_COUNT(table), format)

const char *sj_runs_format(const char *ends_format) {
    for (size_t i = 0; i < SJ_COUNT(RUNS); i++)
        if (strcmp(RUNS[i].format + strlen("+r"), ends_format) == 0)
            return RUNS[i].format;
    return NULL;
}

const char *sj_spans_format(sj_meaning meaning) {
    return SPANS[meaning == SJ_MEANS_BINARY].format;
}

static const struct known_type *find_values(const char *format) {
    for (size_t i = 0; i < SJ_COUNT(SPANS); i++)
        if (format == SPANS[i].format)
            return &SPANS[i];
    return FIND(KNOWN, format);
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

/* Applies what follows a format's colon: a time zone, a binary's size, or a decimal's precision,
 * scale and bits. False if the text is invalid. */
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
    type->values.width = (size_t)bits / 8;
    /* DuckDB exports its 128-bit integers as decimal(38, 0), whatever their size. */
    type->full_range = bits > 128 || (numbers[0] >= MOST_DECIMAL_DIGITS && type->scale == 0);
    return valid && (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static void add_to_name(sj_type *type, const char *before, const char *text, const char *after) {
    const size_t at = strlen(type->name);
    if (text && *text)
        (void)snprintf(type->name + at, sizeof type->name - at, "%s%s%s", before, text, after);
}

/* Fills in type->indices from the column's dictionaries, and type->extension from whichever level
 * has one. On failure, adds the reason to type->name. */
static bool read_levels(const sj_column *column, sj_type *type) {
    for (const sj_column *level = column; level; level = level->dictionary) {
        if (level->extension && *type->extension &&
            strcmp(level->extension, type->extension) != 0) {
            add_to_name(type, " as ", level->extension, " within another extension");
            return false;
        }
        type->extension = level->extension ? level->extension : type->extension;
        if (!level->dictionary)
            break;
        const struct known_type *runs = FIND(RUNS, level->format);
        const struct known_type *indices = runs ? runs : FIND(KNOWN, level->format);
        if (!runs &&
            !(indices && indices->meaning == SJ_MEANS_NUMBER && indices->storage.width <= 8)) {
            add_to_name(type, " indexed by Arrow format \"", level->format, "\"");
            return false;
        }
        if (type->levels == SJ_MOST_LEVELS) {
            add_to_name(type, " ", "in too many nested dictionaries", "");
            return false;
        }
        type->indices[type->levels++] = indices->storage;
    }
    return true;
}

bool sj_type_of(const sj_column *column, sj_type *type) {
    const char *format = sj_innermost(column)->format;
    *type = (sj_type){.extension = "", .factor = 1};
    const struct known_type *known = find_values(format);
    if (!known) {
        const struct known_type *nested = FIND(NESTED, format);
        if (nested)
            add_to_name(type, "", nested->name, "");
        else
            add_to_name(type, "the unknown Arrow format \"", format, "\"");
        return false;
    }
    type->meaning = known->meaning;
    type->values = known->storage;
    type->scale = known->scale;
    type->full_range = known->meaning == SJ_MEANS_NUMBER && known->storage.width > 8;
    if (known->meaning == SJ_MEANS_DATE && known->scale == 0)
        type->factor = SECONDS_A_DAY;

    const char *colon = strchr(format, ':');
    memcpy(type->name, known->name, strlen(known->name));
    add_to_name(type, "(", colon ? colon + 1 : NULL, ")");
    if (!read_levels(column, type))
        return false;
    add_to_name(type, " as ", type->extension, "");
    if (strcmp(type->extension, "arrow.bool8") == 0 && strcmp(format, "c") == 0) {
        type->meaning = SJ_MEANS_BOOLEAN;
        type->values.layout = SJ_LAYOUT_BOOL8;
        type->extension = "";
    }
    return !colon || apply_parameters(colon + 1, type);
}

/* decimal256 and uint128, whose values need not fit a signed 128-bit integer. */
static bool is_oversized(const sj_type *type) {
    return type->meaning == SJ_MEANS_NUMBER &&
           type->values.width > (type->values.layout == SJ_LAYOUT_SIGNED ? 16 : 8);
}

/* Floats that are joined to integers are read as integers. Floats cannot be joined to decimals with
 * a fraction: no float is exactly 0.1, although engines that round would match the two. */
static void read_floats_as_integers(sj_type *type, const sj_type *other) {
    if (type->meaning == SJ_MEANS_FLOAT && other->meaning == SJ_MEANS_NUMBER && other->scale == 0)
        type->meaning = SJ_MEANS_NUMBER;
}

bool sj_types_reconcile(sj_type types[2]) {
    read_floats_as_integers(&types[SJ_LEFT], &types[SJ_RIGHT]);
    read_floats_as_integers(&types[SJ_RIGHT], &types[SJ_LEFT]);
    sj_type *coarse = &types[types[SJ_RIGHT].scale < types[SJ_LEFT].scale];
    sj_type *fine = &types[coarse == &types[SJ_LEFT]];
    const int digits = fine->scale - coarse->scale;
    const bool with_null = coarse->meaning == SJ_MEANS_NOTHING || fine->meaning == SJ_MEANS_NOTHING;
    const bool stored_alike = digits == 0 && coarse->values.layout == fine->values.layout &&
                              coarse->values.width == fine->values.width;
    /* Oversized numbers are compared as bytes where no conversion is needed. */
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (is_oversized(&types[side]) && (with_null || stored_alike))
            types[side].values.layout = SJ_LAYOUT_FIXED;
    if (with_null) {
        coarse->factor = fine->factor = 1;
        return true;
    }
    if (coarse->meaning != fine->meaning || strcmp(coarse->extension, fine->extension) != 0 ||
        digits > MOST_DECIMAL_DIGITS)
        return false;
    for (int i = 0; i < digits; i++)
        coarse->factor *= 10;
    coarse->factor /= fine->factor;
    fine->factor = 1;
    /* A side has stand-ins only if the other side cannot hold them. A float can be any large
     * integer, and so can a coarse value once it is scaled. */
    coarse->has_stand_ins = !fine->full_range && fine->values.layout != SJ_LAYOUT_FLOAT;
    fine->has_stand_ins =
        digits == 0 && !coarse->full_range && coarse->values.layout != SJ_LAYOUT_FLOAT;
    return true;
}

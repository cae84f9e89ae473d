/* The table of key types, and a function that writes each of their columns. */
#include "cells/key_types.h"

#include "support/random.h"

static uint32_t value32(key_value key) {
    return key.spread ? permute_bits(key.number, 32, key.stream) : key.number;
}

static uint64_t value64(key_value key) {
    return key.spread ? scramble(key.stream + key.number) : key.number;
}

static size_t write_int32(key_value key, char *out) {
    sj_store(out, 0, 4, value32(key));
    return 4;
}

static size_t write_int64(key_value key, char *out) {
    sj_store(out, 0, 8, value64(key));
    return 8;
}

static size_t write_float64(key_value key, char *out) {
    const double value = (int32_t)value32(key) / 100.0;
    memcpy(out, &value, sizeof value);
    return sizeof value;
}

static size_t write_decimal(key_value key, char *out) {
    const sj_int128 value = (int64_t)value64(key);
    memcpy(out, &value, sizeof value);
    return sizeof value;
}

static size_t write_user(key_value key, char *out) {
    key.number /= key.group_rows;
    return write_int32(key, out);
}

static size_t write_sequence(key_value key, char *out) {
    sj_store(out, 0, 4, key.number % key.group_rows);
    return 4;
}

static size_t write_customer(key_value key, char *out) {
    static const char PREFIX[] = "customer-";
    uint32_t value = value32(key);
    size_t length = sizeof PREFIX;
    for (uint64_t power = 10; power <= value; power *= 10)
        length++;
    memcpy(out, PREFIX, sizeof PREFIX - 1);
    for (size_t at = length; at-- >= sizeof PREFIX; value /= 10)
        out[at] = (char)('0' + value % 10);
    return length;
}

static size_t write_uuid(key_value key, char *out) {
    static const char SHAPE[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    sj_uint128 bits = (sj_uint128)scramble(value64(key)) << 64 | value64(key);
#pragma GCC unroll 36
    for (size_t at = 0; at < sizeof SHAPE - 1; at++) {
        out[at] = (char)(SHAPE[at] == '-' ? '-' : "0123456789abcdef"[bits & 15]);
        bits >>= SHAPE[at] == '-' ? 0 : 4;
    }
    return sizeof SHAPE - 1;
}

static const key_type KEY_TYPES[] = {
    {"int32", 1, {{SJ_INT32, 4, false, write_int32}}},
    {"int64", 1, {{SJ_INT64, 8, false, write_int64}}},
    {"float64", 1, {{SJ_FLOAT64, 8, false, write_float64}}},
    {"decimal", 1, {{"d:38,2", 16, false, write_decimal}}},
    {"composite", 2, {{SJ_INT32, 4, false, write_user}, {SJ_INT32, 4, false, write_sequence}}},
    {"string", 1, {{SJ_STRING, 19, true, write_customer}}},
    {"uuid", 1, {{SJ_STRING, 36, true, write_uuid}}},
};

const key_type *key_type_at(size_t index) {
    return &KEY_TYPES[index];
}

const char *key_type_name(size_t index) {
    return index < SJ_COUNT(KEY_TYPES) ? KEY_TYPES[index].name : NULL;
}

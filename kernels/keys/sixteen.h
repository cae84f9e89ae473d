/* A 16-byte vector type, for comparing and copying strings without a library call. */
#pragma once

#include "base/base.h"

/* The compiler maps this to the vectors that every x86-64 and AArch64 CPU has. */
typedef uint64_t sixteen __attribute__((vector_size(16)));

SJ_INLINE sixteen load_sixteen(const void *from) {
    sixteen bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

SJ_INLINE void store_sixteen(void *to, sixteen bytes) {
    memcpy(to, &bytes, sizeof bytes);
}

SJ_INLINE bool is_zero(sixteen bytes) {
    return (bytes[0] | bytes[1]) == 0;
}

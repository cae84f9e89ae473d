/* Choosing a table of primitives at run time. */
#include "simd/primitives.h"

extern const sj_primitives sj_primitives_scalar, sj_primitives_avx2, sj_primitives_neon;

static const sj_primitives *vector_primitives(void) {
#if defined(__x86_64__)
    const bool usable = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    return usable ? &sj_primitives_avx2 : NULL;
#elif defined(__aarch64__)
    return &sj_primitives_neon;
#else
    return NULL;
#endif
}

const sj_primitives *sj_primitives_for(sj_isa isa) {
    const sj_primitives *vector = vector_primitives();
    if (vector && (isa == SJ_ISA_AUTO || isa == vector->isa))
        return vector;
    return isa == SJ_ISA_AUTO || isa == SJ_ISA_SCALAR ? &sj_primitives_scalar : NULL;
}

bool sj_isa_available(sj_isa isa) {
    return sj_primitives_for(isa) != NULL;
}

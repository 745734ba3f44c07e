/* A file named *_kernels.c is compiled once for each instruction set. It defines a table of
 * pointers, `const TYPE SEG_VARIANT(name)`; its header says SEG_DECLARE_VARIANTS(TYPE, name); and
 * callers take SEG_PICK_VARIANT(name). */
#ifndef SEG_SIMD_DISPATCH_H
#define SEG_SIMD_DISPATCH_H

typedef enum { SEG_BASELINE, SEG_AVX2, SEG_AVX512, SEG_ISA_COUNT } seg_isa;

/* The widest set that the processor has, capped by SEGD_ISA (baseline, avx2 or avx512). */
seg_isa seg_current_isa(void);
const char *seg_isa_name(seg_isa isa);

/* Replaces the cap, for tests. False if the processor lacks `isa`. */
bool seg_use_isa(seg_isa isa);

#ifndef SEG_ISA
#define SEG_ISA baseline
#endif
#define SEG_JOIN_EXPANDED(name, isa) name##_##isa
#define SEG_JOIN(name, isa) SEG_JOIN_EXPANDED(name, isa)
#define SEG_VARIANT(name) SEG_JOIN(name, SEG_ISA)

#ifdef __x86_64__
#define SEG_DECLARE_VARIANTS(type, name)                                                           \
    extern const type name##_baseline, name##_avx2, name##_avx512
#define SEG_PICK_VARIANT(name)                                                                     \
    (seg_current_isa() == SEG_AVX512 ? &name##_avx512                                              \
     : seg_current_isa() == SEG_AVX2 ? &name##_avx2                                                \
                                     : &name##_baseline)
#else
#define SEG_DECLARE_VARIANTS(type, name) extern const type name##_baseline
#define SEG_PICK_VARIANT(name) (&name##_baseline)
#endif

#endif

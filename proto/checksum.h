/* ISA-L's checksums. Each continues `sum`, which starts as 0. */
#ifndef SEG_PROTO_CHECKSUM_H
#define SEG_PROTO_CHECKSUM_H

#include <isa-l/crc.h>
#include <isa-l/crc64.h>
#include <stddef.h>

/* ISA-L leaves the upper halves of the vector registers in use, which can make the SSE code that
 * follows several times slower. */
static inline void seg_clean_up_after_isal(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) {
        __asm__ volatile("vzeroupper");
    }
#endif
}

/* As in PNG and gzip. */
static inline uint32_t seg_crc32(uint32_t sum, const void *bytes, size_t size)
{
    sum = crc32_gzip_refl(sum, bytes, size);
    seg_clean_up_after_isal();
    return sum;
}

static inline uint64_t seg_crc64(uint64_t sum, const void *bytes, size_t size)
{
    sum = crc64_ecma_refl(sum, bytes, size);
    seg_clean_up_after_isal();
    return sum;
}

#endif

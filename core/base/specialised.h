/* For code that is written once, and compiled again for each constant that its callers pass. */
#ifndef SEG_BASE_SPECIALISED_H
#define SEG_BASE_SPECIALISED_H

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* With a sanitizer's checks in every copy, compiling takes minutes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||                               \
    __has_feature(address_sanitizer)
#define SEG_SPECIALISED static inline
#else
#define SEG_SPECIALISED [[gnu::always_inline]] static inline
#endif

#endif

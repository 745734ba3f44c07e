/* Undoes the filters of a PNG's 8-bit rows with vector code, which Debian's libpng lacks. */
#ifndef SEG_IMAGES_PNG_KERNELS_H
#define SEG_IMAGES_PNG_KERNELS_H

#include "core/simd/dispatch.h"
#include "proto/images/raster.h"

enum { SEG_PNG_ROW_SLACK = 4 }; /* bytes that may be read beyond the last row */

typedef struct {
    /* `rows` holds the unfiltered row above, or zeros, and then the raster's, each a filter's
     * number followed by pixels of `channels` bytes. They are overwritten, and the raster gets
     * their first bands. False for an unknown filter. */
    bool (*unfilter)(uint8_t *rows, int channels, const seg_raster *raster);
} seg_png_kernel_table;

SEG_DECLARE_VARIANTS(seg_png_kernel_table, seg_png_kernels);

#endif

/* libtiff on bytes in memory, with its errors in the context and its warnings dropped. */
#ifndef SEG_IMAGES_TIFF_SOURCE_H
#define SEG_IMAGES_TIFF_SOURCE_H

#include "core/base/array.h"
#include "core/base/context.h"
#include "proto/images/late_libtiff.h"

/* The arena closes it. When a call on it fails, the context's error says why. */
seg_status seg_open_tiff(seg_context *context, seg_bytes file, TIFF **tiff);

#endif

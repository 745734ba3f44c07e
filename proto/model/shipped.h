/* Where the shipped model is, found from the running program's own path. */
#ifndef SEG_MODEL_SHIPPED_H
#define SEG_MODEL_SHIPPED_H

#include "core/base/context.h"

#define SEG_SHIPPED_MODEL "camvid.segm"

/* The folder that holds it, or nullptr if it is not installed. */
seg_status seg_shipped_folder(seg_context *context, const char **folder);

#endif

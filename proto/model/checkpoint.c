#include "proto/model/checkpoint.h"

#include "proto/arrays/safetensors.h"
#include "proto/files/file.h"
#include "proto/json.h"

seg_status seg_save_checkpoint(seg_context *context, void *path, const seg_tensors *checkpoint)
{
    json_t *metadata = json_object();
    seg_bytes file;
    SEG_TRY(seg_json_adopt(context, metadata));
    SEG_TRY(seg_encode_safetensors(context, checkpoint, metadata, &file));
    return seg_write_file(context, path, file);
}

seg_status seg_load_checkpoint(seg_context *context, const char *path, seg_tensors *checkpoint)
{
    *checkpoint = (seg_tensors){0};
    seg_bytes file;
    seg_status status = seg_read_file(context, path, &file);
    if (status != SEG_OK) {
        return status == SEG_NOT_FOUND ? SEG_OK : status;
    }
    json_t *metadata = nullptr;
    status = seg_decode_safetensors(context, file, checkpoint, &metadata);
    if (status != SEG_OK) {
        return seg_fail(context, status, "%s cannot be resumed (%s): delete it to start again",
                        path, context->error);
    }
    return SEG_OK;
}

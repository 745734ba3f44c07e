#include "clients/cli/scores.h"

#include <inttypes.h>
#include <math.h>

#include "clients/cli/command.h"
#include "proto/json.h"

enum { CELL_SIZE = 16 };

static const char *percent(double score, char cell[CELL_SIZE])
{
    snprintf(cell, CELL_SIZE, "%.2f", score);
    return isnan(score) ? "-" : cell;
}

void seg_print_scores(const seg_confusion *confusion, const seg_class *classes, size_t images)
{
    printf("%3s %7s %7s %9s %12s  %s\n", "id", "IoU", "recall", "precision", "pixels", "class");
    for (int class_id = 0; class_id < confusion->classes; class_id++) {
        const seg_class_score score = seg_score_class(confusion, class_id);
        char cells[3][CELL_SIZE];
        seg_say(stdout, "%3d %7s %7s %9s %12" PRIu64 "  %s", class_id, percent(score.iou, cells[0]),
                percent(score.recall, cells[1]), percent(score.precision, cells[2]),
                score.true_pixels, classes[class_id].name);
    }
    const seg_set_score all = seg_score_set(confusion);
    printf("\n%zu images: accuracy %.2f %%, mean recall %.2f %%, mean IoU %.2f %%\n", images,
           all.accuracy, all.mean_recall, all.mean_iou);
}

seg_status seg_print_scores_json(seg_context *context, const seg_confusion *confusion,
                                 const seg_class *classes, size_t images)
{
    const seg_set_score all = seg_score_set(confusion);
    json_t *list = json_array();
    for (int class_id = 0; class_id < confusion->classes; class_id++) {
        const seg_class_score score = seg_score_class(confusion, class_id);
        json_t *entry =
            json_pack("{s:i, s:o, s:o, s:o, s:o, s:I}", "id", class_id, "name",
                      seg_json_text(classes[class_id].name), "iou", seg_json_number(score.iou),
                      "recall", seg_json_number(score.recall), "precision",
                      seg_json_number(score.precision), "pixels", (json_int_t)score.true_pixels);
        list = seg_json_append(list, entry);
    }
    json_t *answer =
        json_pack("{s:o, s:o, s:o, s:I, s:o}", "accuracy", seg_json_number(all.accuracy),
                  "mean_recall", seg_json_number(all.mean_recall), "mean_iou",
                  seg_json_number(all.mean_iou), "images", (json_int_t)images, "classes", list);
    SEG_TRY(seg_json_adopt(context, answer));
    return seg_print_json(context, answer);
}

/* The report's tables: stages, classes and the confusion matrix. */
#include <inttypes.h>
#include <math.h>

#include "core/base/numbers.h"
#include "proto/report/sections.h"

enum { MOST_MATRIX_CLASSES = 24 };

static void write_score(FILE *page, double percent)
{
    if (isnan(percent)) {
        fputs("<td>–</td>", page);
    } else {
        fprintf(page, "<td>%.2f</td>", percent);
    }
}

static void write_gain(FILE *page, double gain)
{
    constexpr double LEAST_SHOWN = 0.005;
    if (fabs(gain) >= LEAST_SHOWN) {
        fprintf(page, "<td class='%s'>%+.2f</td>", gain > 0 ? "gain" : "loss", gain);
    } else {
        fputs(isnan(gain) ? "<td></td>" : "<td>0.00</td>", page);
    }
}

void seg_write_stages(FILE *page, const seg_assessment *assessment)
{
    static const char *const titles[SEG_STAGE_COUNT] = {
        [SEG_STAGE_UNARIES] = "Unaries",
        [SEG_STAGE_BIAS] = "+ class bias",
        [SEG_STAGE_CRF] = "+ CRF",
        [SEG_STAGE_HIERARCHY] = "+ hierarchy",
        [SEG_STAGE_TRANSFER] = "+ label transfer",
        [SEG_STAGE_MIXTURE] = "+ mixture",
    };
    if (isnan(seg_score_set(&assessment->stages[SEG_STAGE_UNARIES]).accuracy)) {
        return;
    }
    fputs("<section id='stages'><h2>What each stage added</h2>\n"
          "<p>Each row includes those above it. All use the options of the whole, which were not "
          "tuned for a part of it.</p>\n"
          "<table><thead><tr><th>Stage</th><th>Mean IoU</th><th>Change</th><th>Pixels right</th>"
          "<th>Mean recall</th></tr></thead><tbody>\n",
          page);
    double before = NAN;
    for (int stage = 0; stage < SEG_STAGE_COUNT; stage++) {
        const seg_set_score score = seg_score_set(&assessment->stages[stage]);
        fprintf(page, "<tr><th>%s</th>", titles[stage]);
        if (isnan(score.accuracy)) {
            fputs("<td>off</td><td colspan='3'></td></tr>\n", page);
            continue;
        }
        write_score(page, score.mean_iou);
        write_gain(page, score.mean_iou - before);
        write_score(page, score.accuracy);
        write_score(page, score.mean_recall);
        fputs("</tr>\n", page);
        before = score.mean_iou;
    }
    fputs("</tbody></table></section>\n", page);
}

static void start_class_row(FILE *page, const seg_class *item)
{
    fputs("<tr><th>", page);
    seg_write_class(page, item);
    fputs("</th>", page);
}

static void write_commonest_mistake(FILE *page, const seg_assessment *assessment, int class_id,
                                    uint64_t true_pixels)
{
    const uint64_t *row = seg_confusion_row(&assessment->confusion, class_id);
    uint64_t most = 0;
    int mistake = 0;
    for (int other = 0; other < assessment->confusion.classes; other++) {
        if (other != class_id && row[other] > most) {
            most = row[other];
            mistake = other;
        }
    }
    fputs("<td class='text'>", page);
    if (most > 0) {
        seg_write_class(page, &assessment->classes[mistake]);
        fprintf(page, " <small>%.1f %%</small>", 100 * (double)most / (double)true_pixels);
    }
    fputs("</td>", page);
}

void seg_write_class_scores(FILE *page, const seg_assessment *assessment)
{
    fputs("<section id='classes'><h2>Classes</h2>\n"
          "<p>Recall is how much of a class was found, and precision how much of what was found is "
          "right. IoU counts both kinds of mistake.</p>\n"
          "<table><thead><tr><th>Class</th><th>IoU</th><th style='width:10rem'></th><th>Recall</th>"
          "<th>Precision</th><th>Pixels</th><th class='text'>Most often taken for</th></tr></thead>"
          "<tbody>\n",
          page);
    for (int class_id = 0; class_id < assessment->confusion.classes; class_id++) {
        const seg_class_score score = seg_score_class(&assessment->confusion, class_id);
        start_class_row(page, &assessment->classes[class_id]);
        write_score(page, score.iou);
        fprintf(page, "<td><span class='bar' style='width:%.1f%%'></span></td>",
                fmax(score.iou, 0));
        write_score(page, score.recall);
        write_score(page, score.precision);
        fprintf(page, "<td>%" PRIu64 "</td>", score.true_pixels);
        write_commonest_mistake(page, assessment, class_id, score.true_pixels);
        fputs("</tr>\n", page);
    }
    fputs("</tbody></table></section>\n", page);
}

typedef struct {
    int classes[MOST_MATRIX_CLASSES];
    int count, present;
} selection;

/* Of the classes that occur, those in the most mistakes, in their own order. */
static selection select_classes(const seg_confusion *confusion)
{
    double mistakes[SEG_MAX_CLASSES];
    for (int class_id = 0; class_id < confusion->classes; class_id++) {
        const seg_overlap overlap = seg_class_overlap(confusion, class_id);
        mistakes[class_id] = overlap.either > 0 ? overlap.either - overlap.both : -1;
    }
    selection chosen = {0};
    for (int class_id = 0; class_id < confusion->classes; class_id++) {
        int rank = 0;
        for (int other = 0; other < confusion->classes; other++) {
            rank += other < class_id ? mistakes[other] >= mistakes[class_id]
                                     : mistakes[other] > mistakes[class_id];
        }
        chosen.present += mistakes[class_id] >= 0;
        if (mistakes[class_id] >= 0 && rank < MOST_MATRIX_CLASSES) {
            chosen.classes[chosen.count++] = class_id;
        }
    }
    return chosen;
}

static void write_share(FILE *page, uint64_t pixels, uint64_t total, bool right)
{
    constexpr double LEAST_SHOWN = 0.005;
    constexpr double DEEPEST_TINT = 0.6;
    const double share = (double)pixels / (double)SEG_MAX(total, 1);
    if (share < LEAST_SHOWN) {
        fputs(pixels > 0 ? "<td>·</td>" : "<td></td>", page);
    } else {
        fprintf(page, "<td style='background:rgb(%s/%.2f)'>%.0f</td>",
                right ? "47 111 208" : "225 60 40", DEEPEST_TINT * sqrt(share), 100 * share);
    }
}

void seg_write_confusion(FILE *page, const seg_assessment *assessment)
{
    const seg_confusion *confusion = &assessment->confusion;
    const selection chosen = select_classes(confusion);
    bool has_rest = chosen.count < chosen.present;
    fputs("<section id='confusion'><h2>Confusion matrix</h2>\n"
          "<p>Each row is a true class, and shows in percent what its pixels were called.",
          page);
    if (has_rest) {
        fprintf(page, " These are the %d of %d classes with the most mistakes.", chosen.count,
                chosen.present);
    }
    fputs("</p>\n<table><thead><tr><th></th>", page);
    for (int column = 0; column < chosen.count; column++) {
        fputs("<th>", page);
        seg_write_class(page, &assessment->classes[chosen.classes[column]]);
        fputs("</th>", page);
        has_rest |= seg_confusion_row(confusion, chosen.classes[column])[confusion->classes] > 0;
    }
    fprintf(page, "%s</tr></thead><tbody>\n",
            has_rest ? "<th><span>other or none</span></th>" : "");
    for (int row = 0; row < chosen.count; row++) {
        const uint64_t *counts = seg_confusion_row(confusion, chosen.classes[row]);
        const uint64_t total = seg_score_class(confusion, chosen.classes[row]).true_pixels;
        uint64_t rest = total;
        start_class_row(page, &assessment->classes[chosen.classes[row]]);
        for (int column = 0; column < chosen.count; column++) {
            write_share(page, counts[chosen.classes[column]], total, column == row);
            rest -= counts[chosen.classes[column]];
        }
        if (has_rest) {
            write_share(page, rest, total, false);
        }
        fputs("</tr>\n", page);
    }
    fputs("</tbody></table></section>\n", page);
}

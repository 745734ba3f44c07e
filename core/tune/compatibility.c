#include "core/tune/compatibility.h"

const double seg_strengths[SEG_STRENGTH_COUNT] = {1, 0.25, 2.5};

/* A pair's loss must fall to this share before its strength changes. */
constexpr double CLEAR_FALL = 0.98;

void seg_choose_compatibility(const seg_confusion confusions[SEG_STRENGTH_COUNT], double *costs)
{
    /* The IoU that a class loses for a pixel that it misses, and for one that it wrongly takes. */
    const int classes = confusions->classes;
    double missed[SEG_MAX_CLASSES] = {0}, taken[SEG_MAX_CLASSES] = {0};
    for (int class_id = 0; class_id < classes; class_id++) {
        const seg_overlap overlap = seg_class_overlap(confusions, class_id);
        if (overlap.either > 0) {
            missed[class_id] = 1 / overlap.either;
            taken[class_id] = overlap.both / (overlap.either * overlap.either);
        }
    }
    for (int one = 0; one < classes; one++) {
        costs[one * classes + one] = -1;
        for (int other = 0; other < one; other++) {
            int best = 0;
            double least = 0;
            for (int strength = 0; strength < SEG_STRENGTH_COUNT; strength++) {
                const seg_confusion *confusion = &confusions[strength];
                const double loss =
                    (double)seg_confusion_row(confusion, one)[other] *
                        (missed[one] + taken[other]) +
                    (double)seg_confusion_row(confusion, other)[one] * (missed[other] + taken[one]);
                if (strength == 0 || loss < least) {
                    least = strength == 0 ? CLEAR_FALL * loss : loss;
                    best = strength;
                }
            }
            /* What counts is the cost above the diagonal's. */
            costs[one * classes + other] = costs[other * classes + one] = seg_strengths[best] - 1;
        }
    }
}

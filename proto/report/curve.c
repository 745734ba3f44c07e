/* The learning curve, as SVG charts. */
#include <math.h>

#include "core/base/numbers.h"
#include "proto/report/sections.h"

enum {
    WIDTH = 512,
    HEIGHT = 240,
    LEFT = 40,
    RIGHT = WIDTH - 24,
    TOP = 10,
    BOTTOM = HEIGHT - 24,
    LABEL_GAP = 6,
    LINE_HEIGHT = 12,
    MOST_TICKS = 6,
    MOST_POINTS = 200,
};

typedef struct {
    const char *caption;
    float (*value)(const seg_curve_point *point); /* negative or not finite where not measured */
} series;

static float loss_of(const seg_curve_point *point)
{
    return point->loss;
}

static float mean_iou_of(const seg_curve_point *point)
{
    return point->mean_iou;
}

static bool is_measured(float value)
{
    return isfinite(value) && value >= 0;
}

/* 1, 2 or 5 times a power of ten. */
static double tick_spacing(double span)
{
    const double least = span / MOST_TICKS;
    const double unit = pow(10, floor(log10(least)));
    return unit * (least <= unit ? 1 : least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
}

typedef struct {
    double last_step, low, high, spacing;
} axes;

static double x_of(const axes *range, double step)
{
    return LEFT + (RIGHT - LEFT) * step / range->last_step;
}

static double y_of(const axes *range, double value)
{
    return BOTTOM - (BOTTOM - TOP) * (value - range->low) / (range->high - range->low);
}

static void write_axes(FILE *page, const axes *range)
{
    for (int tick = 0; tick <= lround((range->high - range->low) / range->spacing); tick++) {
        const double value = range->low + tick * range->spacing;
        const double y = y_of(range, value);
        fprintf(page,
                "<line x1='%d' x2='%d' y1='%.1f' y2='%.1f'/>"
                "<text x='%d' y='%.1f' text-anchor='end' dominant-baseline='middle'>%g</text>\n",
                LEFT, RIGHT, y, y, LEFT - LABEL_GAP, y, value);
    }
    const int spacing = (int)fmax(1, tick_spacing(range->last_step));
    for (int step = 0; step <= range->last_step; step += spacing) {
        fprintf(page, "<text x='%.1f' y='%d' text-anchor='middle'>%d</text>\n", x_of(range, step),
                BOTTOM + LABEL_GAP + LINE_HEIGHT, step);
    }
}

static void write_chart(FILE *page, const seg_curve *curve, const series *line)
{
    constexpr double LEAST_SPAN = 0.01;
    double low = INFINITY, high = 0;
    size_t count = 0;
    const seg_curve_point *last = nullptr;
    for (const seg_curve_point *at = curve->points; at < curve->points + curve->count; at++) {
        if (is_measured(line->value(at))) {
            low = fmin(low, line->value(at));
            high = fmax(high, line->value(at));
            last = at;
            count++;
        }
    }
    if (!last) {
        return;
    }
    high = fmax(high, low + LEAST_SPAN);
    const double spacing = tick_spacing(high - low);
    const axes range = {SEG_MAX(last->step, 1), floor(low / spacing) * spacing,
                        ceil(high / spacing) * spacing, spacing};
    fprintf(page, "<figure><figcaption>%s, by step</figcaption>\n", line->caption);
    fprintf(page, "<svg viewBox='0 0 %d %d' role='img' aria-label='%s, ending at %.3g'>\n", WIDTH,
            HEIGHT, line->caption, line->value(last));
    write_axes(page, &range);
    fputs("<polyline points='", page);
    const size_t stride = SEG_DIVIDE_UP(count, MOST_POINTS);
    for (const seg_curve_point *at = curve->points; at <= last; at++) {
        if (is_measured(line->value(at)) && --count % stride == 0) {
            fprintf(page, "%.1f,%.1f ", x_of(&range, at->step), y_of(&range, line->value(at)));
        }
    }
    fprintf(page, "'/>\n<circle cx='%.1f' cy='%.1f' r='3'/></svg></figure>\n",
            x_of(&range, last->step), y_of(&range, line->value(last)));
}

void seg_write_curve(FILE *page, const seg_curve *curve)
{
    if (curve->count == 0) {
        return;
    }
    fputs("<section id='curve'><h2>Learning curve</h2>\n"
          "<p>Of the unaries alone. If the validation score is still climbing at the end, more "
          "<code>--steps</code> may help. If only the loss improves, label more images.</p>\n"
          "<div class='charts'>\n",
          page);
    write_chart(page, curve, &(series){"Training loss", loss_of});
    write_chart(page, curve, &(series){"Validation mean IoU", mean_iou_of});
    fputs("</div></section>\n", page);
}

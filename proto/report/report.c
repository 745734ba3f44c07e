#include "proto/report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/files/file.h"
#include "proto/report/sections.h"

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy'"
    " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: white;\n"
    "  max-width: 72rem; margin: 2rem auto; padding: 0 1rem }\n"
    "h1, h3, p { overflow-wrap: anywhere }\n"
    "h2 { margin: 2.2rem 0 .2rem }\n"
    "h3 { font-size: 1rem; margin: 1.4rem 0 .3rem }\n"
    "p, small, figcaption, thead { color: #566070; font-weight: normal }\n"
    "section { overflow-x: auto }\n"
    "dl, .charts { display: flex; flex-wrap: wrap; gap: 1rem 3rem }\n"
    "dd { margin: 0; font-size: 2rem; font-weight: 600 }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .25rem .7rem; text-align: right; font-weight: normal;\n"
    "  white-space: nowrap; border-bottom: 1px solid #e4e8ee }\n"
    "th:first-child, .text { text-align: left }\n"
    ".class { display: inline-block; max-inline-size: 14rem; overflow: hidden;\n"
    "  white-space: nowrap; text-overflow: ellipsis; vertical-align: bottom }\n"
    ".class i { display: inline-block; width: .75em; height: .75em; margin-inline-end: .4em;\n"
    "  box-shadow: inset 0 0 0 1px #0004 }\n"
    ".bar { display: block; height: .7em; background: #2f6fd0 }\n"
    ".gain { color: #14733a } .loss { color: #b42318 }\n"
    "#confusion td { text-align: center; padding: .25rem; min-width: 1.9rem }\n"
    "#confusion thead th { vertical-align: bottom; text-align: center; padding: .4rem 0 }\n"
    "#confusion thead span { writing-mode: vertical-rl; rotate: 180deg }\n"
    "figure { margin: 0 }\n"
    ".charts figure { flex: 0 1 32rem }\n"
    "svg { font-size: 12px; fill: #566070 }\n"
    "svg line { stroke: #e4e8ee }\n"
    "svg polyline { fill: none; stroke: #2f6fd0; stroke-width: 2 }\n"
    "svg circle { fill: #2f6fd0 }\n"
    ".panels { display: grid; gap: .5rem;\n"
    "  grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)) }\n"
    ".panels img { display: block; width: 100%; max-height: 25rem; object-fit: contain;\n"
    "  background: var(--photo, none) center / contain no-repeat #e4e8ee }\n"
    "article .class { margin-right: 1em; font-size: .85em }\n"
    "</style>\n";

void seg_write_escaped(FILE *page, const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>\"'", *text)) {
            fprintf(page, "&#%d;", *text);
        } else {
            fputc(*text, page);
        }
    }
}

void seg_write_class(FILE *page, const seg_class *item)
{
    fprintf(page, "<span class='class'><i style='background:#%02x%02x%02x'></i>", item->color[0],
            item->color[1], item->color[2]);
    seg_write_escaped(page, item->name);
    fputs("</span>", page);
}

static void write_summary(FILE *page, const seg_report_page *report)
{
    fputs("<title>", page);
    seg_write_escaped(page, report->title);
    fputs("</title>\n<h1>", page);
    seg_write_escaped(page, report->title);
    fputs("</h1>\n<p>", page);
    seg_write_escaped(page, report->source);
    const seg_set_score score = seg_score_set(&report->assessment->confusion);
    if (isnan(score.accuracy)) {
        fputs(" None of their pixels is labelled.</p>\n", page);
        return;
    }
    fprintf(page,
            "</p>\n<dl id='summary'><div><dt>Mean IoU</dt><dd>%.2f</dd></div>\n"
            "<div><dt>Pixels right</dt><dd>%.2f %%</dd></div>\n"
            "<div><dt>Mean recall</dt><dd>%.2f %%</dd></div>\n"
            "<div><dt>Images</dt><dd>%zu</dd></div></dl>\n",
            score.mean_iou, score.accuracy, score.mean_recall,
            atomic_load(&report->assessment->image_count));
}

static seg_status write_page(seg_context *context, FILE *page, const seg_report_page *report)
{
    fputs(HEAD, page);
    write_summary(page, report);
    seg_write_curve(page, &report->curve);
    seg_write_stages(page, report->assessment);
    seg_write_class_scores(page, report->assessment);
    seg_write_confusion(page, report->assessment);
    SEG_TRY(seg_write_gallery(context, page, report->assessment));
    fputs("</html>\n", page);
    return ferror(page) ? seg_fail(context, SEG_NO_MEMORY, "out of memory") : SEG_OK;
}

seg_status seg_write_report(seg_context *context, const seg_report_page *report, const char *path)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *page = open_memstream(&text, &size);
    if (!page) {
        return seg_fail(context, SEG_NO_MEMORY, "out of memory");
    }
    const seg_status status = write_page(context, page, report);
    const bool closed = fclose(page) == 0;
    SEG_TRY(seg_adopt(context, text, free));
    SEG_TRY(closed ? status : seg_fail(context, SEG_NO_MEMORY, "out of memory"));
    return seg_write_file(context, path, (seg_bytes){(const uint8_t *)text, size});
}

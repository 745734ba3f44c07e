#include "server/page.h"

#include <string.h>

#include "core/base/numbers.h"
#include "proto/embed.h"

#define PAGE_FILES(EACH)                                                                           \
    EACH(index, html)                                                                              \
    EACH(icon, svg)                                                                                \
    EACH(layout, css)                                                                              \
    EACH(controls, css)                                                                            \
    EACH(api, js)                                                                                  \
    EACH(curl, js)                                                                                 \
    EACH(cutout, js)                                                                               \
    EACH(main, js)                                                                                 \
    EACH(mask, js)                                                                                 \
    EACH(panel, js)                                                                                \
    EACH(photo, js)                                                                                \
    EACH(refine, js)                                                                               \
    EACH(scribbles, js)                                                                            \
    EACH(segment, js)                                                                              \
    EACH(viewer, js)                                                                               \
    EACH(webp, js)

#define EMBED(stem, extension) SEG_EMBED(stem##_##extension, "clients/web/" #stem "." #extension)
#define ENTRY(stem, extension) {#stem "." #extension, extension##_type, stem##_##extension},

PAGE_FILES(EMBED)

static const char html_type[] = "text/html; charset=utf-8";
static const char svg_type[] = "image/svg+xml";
static const char css_type[] = "text/css; charset=utf-8";
static const char js_type[] = "text/javascript; charset=utf-8";

static const struct {
    const char *name, *content_type;
    seg_bytes (*content)(void);
} files[] = {PAGE_FILES(ENTRY)};

/* Nothing inline, nothing from elsewhere, and no script may turn text into markup. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

seg_status seg_get_page(seg_exchange *exchange)
{
    const char *name = exchange->name ? exchange->name : "index.html";
    for (size_t index = 0; index < SEG_COUNT(files); index++) {
        if (strcmp(files[index].name, name) == 0) {
            seg_reply_header(exchange, "Content-Security-Policy", policy);
            seg_reply_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
            return seg_reply_with(exchange, files[index].content_type, files[index].content());
        }
    }
    return seg_fail(&exchange->context, SEG_NOT_FOUND, "the page has no file '%.100s'", name);
}

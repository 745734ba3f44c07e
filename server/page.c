#include "server/page.h"

#include <string.h>

#include "core/base/numbers.h"

static const uint8_t index_html[] = {
#embed "clients/web/index.html"
};
static const uint8_t icon_svg[] = {
#embed "clients/web/icon.svg"
};
static const uint8_t layout_css[] = {
#embed "clients/web/layout.css"
};
static const uint8_t controls_css[] = {
#embed "clients/web/controls.css"
};
static const uint8_t api_js[] = {
#embed "clients/web/api.js"
};
static const uint8_t curl_js[] = {
#embed "clients/web/curl.js"
};
static const uint8_t cutout_js[] = {
#embed "clients/web/cutout.js"
};
static const uint8_t main_js[] = {
#embed "clients/web/main.js"
};
static const uint8_t mask_js[] = {
#embed "clients/web/mask.js"
};
static const uint8_t panel_js[] = {
#embed "clients/web/panel.js"
};
static const uint8_t photo_js[] = {
#embed "clients/web/photo.js"
};
static const uint8_t refine_js[] = {
#embed "clients/web/refine.js"
};
static const uint8_t scribbles_js[] = {
#embed "clients/web/scribbles.js"
};
static const uint8_t segment_js[] = {
#embed "clients/web/segment.js"
};
static const uint8_t viewer_js[] = {
#embed "clients/web/viewer.js"
};
static const uint8_t webp_js[] = {
#embed "clients/web/webp.js"
};

static const char html_type[] = "text/html; charset=utf-8";
static const char svg_type[] = "image/svg+xml";
static const char css_type[] = "text/css; charset=utf-8";
static const char js_type[] = "text/javascript; charset=utf-8";

#define PAGE_FILE(stem, extension)                                                                 \
    {                                                                                              \
        #stem "." #extension, extension##_type,                                                    \
        {                                                                                          \
            stem##_##extension, sizeof stem##_##extension                                          \
        }                                                                                          \
    }

static const struct {
    const char *name, *content_type;
    seg_bytes content;
} files[] = {
    PAGE_FILE(index, html),   PAGE_FILE(icon, svg),   PAGE_FILE(layout, css),
    PAGE_FILE(controls, css), PAGE_FILE(api, js),     PAGE_FILE(curl, js),
    PAGE_FILE(cutout, js),    PAGE_FILE(main, js),    PAGE_FILE(mask, js),
    PAGE_FILE(panel, js),     PAGE_FILE(photo, js),   PAGE_FILE(refine, js),
    PAGE_FILE(scribbles, js), PAGE_FILE(segment, js), PAGE_FILE(viewer, js),
    PAGE_FILE(webp, js),
};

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
            return seg_reply_with(exchange, files[index].content_type, files[index].content);
        }
    }
    return seg_fail(&exchange->context, SEG_NOT_FOUND, "the page has no file '%.100s'", name);
}

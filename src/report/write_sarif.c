/* SARIF, for code review. */
#include "base/version.h"
#include "report/escape.h"
#include "report/exports.h"
#include "report/json.h"

#include <ctype.h>
#include <string.h>

/* Reviews want paths from the repository's root, which is where CI runs. */
static json_t *artifact(const char *path) {
    path = report_path_from_here(path);
    while (!strncmp(path, "./", 2))
        path += 2;
    Text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_format(&uri, *at < 0x80 && (isalnum(*at) || strchr("/-._~", *at)) ? "%c" : "%%%02X",
                    *at);
    json_t *location = json_pack("{ss}", "uri", uri.bytes ?: "");
    text_free(&uri);
    return location;
}

/* Braces are placeholders in a message, and brackets start links. */
static json_t *message(const char *plain) {
    Text text = {0};
    for (const char *at = plain; *at; at++) {
        if (strchr("{}", *at))
            text_add_bytes(&text, at, 1);
        else if (strchr("[]", *at))
            text_add(&text, "\\");
        if (*at != '\n' || at[1])
            text_add_bytes(&text, at, 1);
    }
    json_t *object = json_pack("{so}", "text", report_json_string(text.bytes ?: "error"));
    text_free(&text);
    return object;
}

static json_t *location(const json_t *place) {
    const char *file = report_json_text(place, "file");
    const char *function = report_json_text(place, "function");
    function = *function ? function : report_json_text(place, "kernel");
    json_int_t line = (uint32_t)report_json_number(place, "line");
    json_int_t column = (uint32_t)report_json_number(place, "column");
    json_t *physical =
        *file && line
            ? json_pack("{so s{sI so*}}", "artifactLocation", artifact(file), "region", "startLine",
                        line, "startColumn", column ? json_integer(column) : NULL)
            : NULL;
    return json_pack(
        "{so* so*}", "physicalLocation", physical, "logicalLocations",
        *function ? json_pack("[{ss ss}]", "fullyQualifiedName", function, "kind", "function")
                  : NULL);
}

static json_t *stacks(const json_t *error) {
    json_t *list = json_array(), *frames;
    const char *name;
    json_object_foreach(json_object_get(error, "stacks"), name, frames) {
        if (!json_array_size(frames))
            continue;
        json_t *located = json_array();
        for (size_t index = 0; index < json_array_size(frames); index++)
            located = report_json_append(
                located, json_pack("{so}", "location", location(json_array_get(frames, index))));
        list = report_json_append(
            list, json_pack("{so so}", "message", message(name), "frames", located));
    }
    return list;
}

static json_t *result(const json_t *error) {
    const char *text = report_json_text(error, "text");
    text += strncmp(text, "warpsan: ", strlen("warpsan: ")) ? 0 : strlen("warpsan: ");
    return json_pack("{ss ss so s[o] so}", "ruleId", report_json_text(error, "kind"), "level",
                     "error", "message", message(text), "locations", location(error), "stacks",
                     stacks(error));
}

static json_t *rules(void) {
    json_t *list = json_array();
    for (ReportKind kind = 0; kind < REPORT_KIND_COUNT; kind++)
        list = report_json_append(list, json_pack("{ss s{ss+}}", "id", report_kind_name(kind),
                                                  "shortDescription", "text",
                                                  "CUDA memory error: ", report_kind_name(kind)));
    return list;
}

static json_t *notification(const char *level, const char *text) {
    return json_pack("{ss so}", "level", level, "message", message(text));
}

json_t *report_write_sarif(const ReportRun *run, const char *summary, const char *trouble) {
    json_t *results = json_array(), *notices = json_array();
    for (size_t index = 0; index < json_array_size(run->errors); index++)
        results = report_json_append(results, result(json_array_get(run->errors, index)));
    /* The summary says what was not checked. */
    if (summary)
        notices = report_json_append(notices, notification("note", summary));
    if (trouble)
        notices = report_json_append(notices, notification("error", trouble));
    /* clang-format off */
    return json_pack("{ss ss s[{s{s{ss ss so}} s[{sb so}] so}]}",
        "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
        "version", "2.1.0",
        "runs",
            "tool", "driver", "name", "warpsan", "version", WARPSAN_VERSION, "rules", rules(),
            "invocations", "executionSuccessful", !trouble, "toolExecutionNotifications", notices,
            "results", results);
    /* clang-format on */
}

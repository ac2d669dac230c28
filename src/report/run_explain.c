/* What --explain shows: the explanations of a kernel's launches, added up. */
#include "report/run_explain.h"

#include "base/toolkit.h"
#include "report/escape.h"
#include "report/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Without line information each access has a line of its own. The JSON report has the rest. */
enum { SHOWN_PTX_LINES = 12 };

static json_int_t number(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

static bool ran_own_kernel(const json_t *outcome) {
    return json_is_true(json_object_get(outcome, "own_kernel"));
}

/* `sums` holds each distinct entry under its own text, with the launches that it was true of. */
static void add_launches(json_t *sums, json_t *entry, uint64_t launches) {
    char *key = json_dumps(entry, JSON_COMPACT);
    if (key && !json_object_get(sums, key))
        json_object_set_new(sums, key, json_copy(entry));
    json_t *sum = key ? json_object_get(sums, key) : NULL;
    json_object_set_new(sum, "launches",
                        report_json_count((uint64_t)number(sum, "launches") + launches));
    free(key);
}

static int compare_numbers(const json_t *first, const json_t *second, const char *name) {
    return (number(first, name) > number(second, name)) -
           (number(first, name) < number(second, name));
}

static int compare_strings(const json_t *first, const json_t *second, const char *name) {
    return strcmp(report_json_text(first, name), report_json_text(second, name));
}

static int compare_lines(const json_t *first, const json_t *second) {
    return compare_strings(first, second, "file") ?: compare_numbers(first, second, "line");
}

static int compare_places(const json_t *first, const json_t *second) {
    return compare_lines(first, second)
               ?: compare_lines(json_object_get(first, "inlined_into"),
                                json_object_get(second, "inlined_into"))
               ?: compare_numbers(first, second, "ptx_line");
}

static int compare_unproved(const void *left, const void *right) {
    const json_t *first = *(json_t *const *)left, *second = *(json_t *const *)right;
    return compare_places(first, second)
               ?: compare_strings(first, second, "access")
               ?: compare_strings(first, second, "check")
               ?: compare_strings(first, second, "reason")
               ?: compare_numbers(first, second, "count");
}

static int compare_outcomes(const void *left, const void *right) {
    const json_t *first = *(json_t *const *)left, *second = *(json_t *const *)right;
    return compare_numbers(first, second, "checked")
               ?: compare_numbers(first, second, "hoisted")
               ?: compare_numbers(first, second, "proved") ?: ran_own_kernel(second) - ran_own_kernel(first);
}

/* Takes the sums. */
static json_t *in_order(json_t *sums, int (*compare)(const void *, const void *)) {
    json_t **entries = (json_t **)calloc(json_object_size(sums) + 1, sizeof(json_t *)), *entry;
    json_t *array = entries && sums ? json_array() : NULL;
    size_t count = 0;
    const char *key;
    if (array) {
        json_object_foreach(sums, key, entry) entries[count++] = entry;
        qsort((void *)entries, count, sizeof(json_t *), compare);
    }
    for (size_t index = 0; index < count; index++)
        array = report_json_append(array, json_incref(entries[index]));
    free((void *)entries);
    json_decref(sums);
    return array;
}

static void add_explanation(json_t *outcomes, json_t *unproved, const json_t *explanation,
                            const ReportCount *count) {
    uint64_t launches = count->count;
    json_int_t hoisted = 0, checked = 0;
    const json_t *entries = json_object_get(explanation, "unproved");
    for (size_t index = 0; index < json_array_size(entries); index++) {
        json_t *entry = json_array_get(entries, index);
        *(strcmp(report_json_text(entry, "check"), "hoisted") ? &checked : &hoisted) +=
            number(entry, "count");
        add_launches(unproved, entry, launches);
    }
    json_t *outcome = json_pack(
        "{sI sI sI sb}", "proved", number(explanation, "accesses") - hoisted - checked, "hoisted",
        hoisted, "checked", checked, "own_kernel", count->tally == REPORT_PROVED);
    add_launches(outcomes, outcome, launches);
    json_decref(outcome);
}

static void add_saved(json_t *sums, const json_t *entries) {
    for (size_t index = 0; index < json_array_size(entries); index++) {
        json_t *entry = json_copy(json_array_get(entries, index));
        uint64_t launches = (uint64_t)number(entry, "launches");
        json_object_del(entry, "launches");
        add_launches(sums, entry, launches);
        json_decref(entry);
    }
}

json_t *report_explain_kernel(const ReportRun *run, const ReportKernel *kernel) {
    json_t *outcomes = json_object(), *unproved = json_object();
    VEC_EACH (count, kernel->counts) {
        const json_t *explanation = json_object_get(run->explanations, count->reason);
        if (explanation && (count->tally == REPORT_CHECKED || count->tally == REPORT_PROVED))
            add_explanation(outcomes, unproved, explanation, count);
    }
    VEC_EACH (saved, kernel->saved_explanations) {
        add_saved(outcomes, json_object_get(*saved, "accesses"));
        add_saved(unproved, json_object_get(*saved, "unproved"));
    }
    return json_pack("{so so}", "accesses", in_order(outcomes, compare_outcomes), "unproved",
                     in_order(unproved, compare_unproved));
}

static void write_launches(Text *text, uint64_t count) {
    text_format(text, "%" PRIu64 " launch%s", count, count == 1 ? "" : "es");
}

static void write_outcome(Text *text, const json_t *outcome) {
    static const char *const kinds[] = {"proved", "hoisted", "checked"};
    json_int_t total = 0;
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        total += number(outcome, kinds[index]);
    write_launches(text, (uint64_t)number(outcome, "launches"));
    text_format(text, ", %lld access%s", total, total == 1 ? "" : "es");
    const char *separator = ": ";
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        json_int_t count = number(outcome, kinds[index]);
        if (!count)
            continue;
        if (count == total)
            text_format(text, ": %s%s", total > 1 ? "all " : "", kinds[index]);
        else
            text_format(text, "%s%lld %s", separator, count, kinds[index]);
        separator = ", ";
    }
    if (number(outcome, "proved") == total && !ran_own_kernel(outcome))
        text_add(text, ", yet the checked kernel ran");
}

static void write_line(Text *text, const char *lead, const json_t *place) {
    const char *file = report_json_text(place, "file");
    const char *source = report_json_text(place, *file ? "source" : "ptx_source");
    text_add(text, lead);
    if (*file) {
        report_add_path(text, toolkit_owns_file(file) ? basename(file) : file);
        text_format(text, ":%lld", number(place, "line"));
    } else {
        text_format(text, "PTX line %lld", number(place, "ptx_line"));
    }
    text_add(text, *source ? "    " : "");
    report_add_printable(text, source);
    text_add(text, "\n");
}

static void write_accesses(Text *text, const json_t *entry, uint64_t all_launches) {
    json_int_t count = number(entry, "count");
    text_format(text, "      %lld %s%s %s", count, report_json_text(entry, "access"),
                count == 1 ? "" : "s", report_json_text(entry, "check"));
    if ((uint64_t)number(entry, "launches") != all_launches) {
        text_add(text, " in ");
        write_launches(text, (uint64_t)number(entry, "launches"));
    }
    text_add(text, ": ");
    report_add_printable(text, report_json_text(entry, "reason"));
    text_add(text, "\n");
}

static void write_unproved(Text *text, const json_t *entries, uint64_t all_launches) {
    uint32_t ptx_lines = 0;
    for (size_t index = 0; index < json_array_size(entries); index++) {
        const json_t *entry = json_array_get(entries, index);
        bool is_new = !index || compare_places(entry, json_array_get(entries, index - 1));
        bool by_ptx = !*report_json_text(entry, "file");
        ptx_lines += by_ptx && is_new;
        if (by_ptx && ptx_lines > SHOWN_PTX_LINES)
            continue;
        const json_t *outer = json_object_get(entry, "inlined_into");
        if (is_new)
            write_line(text, "    ", entry);
        if (is_new && json_is_object(outer))
            write_line(text, "      inlined into ", outer);
        write_accesses(text, entry, all_launches);
    }
    if (ptx_lines > SHOWN_PTX_LINES)
        text_format(text, "    and %u more PTX lines; --report-json lists them all\n",
                    ptx_lines - SHOWN_PTX_LINES);
}

/* Each row ends with a newline. Returns how many there are. */
static uint32_t write_rows(Text *rows, const char *indent, const ReportKernel *kernel,
                           const json_t *outcomes) {
    uint64_t unexplained = kernel->totals[REPORT_CHECKED] + kernel->totals[REPORT_PROVED];
    uint32_t count = 0;
    for (; count < json_array_size(outcomes); count++) {
        const json_t *outcome = json_array_get(outcomes, count);
        unexplained -= (uint64_t)number(outcome, "launches");
        text_add(rows, indent);
        write_outcome(rows, outcome);
        text_add(rows, "\n");
    }
    if (unexplained) {
        text_add(rows, indent);
        write_launches(rows, unexplained);
        text_add(rows, " proved or checked, whose details were lost\n");
        count++;
    }
    VEC_EACH (each, kernel->counts) {
        if (each->tally != REPORT_UNCHECKED && each->tally != REPORT_UNCHECKED_INSTRUCTION)
            continue;
        text_add(rows, indent);
        if (each->tally == REPORT_UNCHECKED)
            write_launches(rows, each->count);
        text_add(rows, each->tally == REPORT_UNCHECKED ? " not checked: " : "no check on: ");
        report_add_printable(rows, each->reason);
        text_add(rows, "\n");
        count++;
    }
    return count;
}

/* Returns whether some access has no source line. */
static bool write_kernel(Text *text, const ReportRun *run, const ReportKernel *kernel) {
    json_t *explanation = report_explain_kernel(run, kernel);
    const json_t *outcomes = json_object_get(explanation, "accesses");
    const json_t *unproved = json_object_get(explanation, "unproved");
    Text rows = {0};
    uint32_t row_count = write_rows(&rows, "    ", kernel, outcomes);
    if (row_count && !rows.failed) {
        text_add(text, "  ");
        report_add_name(text, kernel->name);
        text_add(text, row_count == 1 ? ": " : ":\n");
        text_add(text, rows.bytes + (row_count == 1 ? strspn(rows.bytes, " ") : 0));
    }
    text_free(&rows);
    write_unproved(text, unproved, kernel->totals[REPORT_CHECKED] + kernel->totals[REPORT_PROVED]);
    bool lacks_lines =
        json_array_size(unproved) && !*report_json_text(json_array_get(unproved, 0), "file");
    json_decref(explanation);
    return lacks_lines;
}

void report_explain_run(Text *text, const ReportRun *run) {
    if (!run->totals[REPORT_CHECKED] && !run->totals[REPORT_PROVED] &&
        !run->totals[REPORT_UNCHECKED])
        return;
    text_add(text, "warpsan: accesses that were proved safe, hoisted (tested once before their "
                   "loop) or checked\n");
    bool lacks_lines = false;
    VEC_EACH (kernel, run->kernels)
        lacks_lines |= write_kernel(text, run, kernel);
    if (lacks_lines)
        text_add(text, "  for source lines, add -lineinfo to nvcc\n");
}

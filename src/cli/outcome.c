#include "cli/outcome.h"

#include "cli/check.h"
#include "cli/trouble.h"
#include "report/exports.h"
#include "report/json.h"
#include "report/memcheck.h"
#include "report/present.h"
#include "report/run_explain.h"
#include "report/suppress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_results(const CliOutcome *outcome) {
    return outcome->started || outcome->checked || outcome->found.error_count;
}

static bool is_complete(const CliOutcome *outcome) {
    return outcome->checked ? cli_check_is_complete(outcome->checked)
                            : report_run_is_fully_checked(&outcome->found);
}

static bool lacks_required_checks(const CliOutcome *outcome) {
    return outcome->config->require_checked && !is_complete(outcome);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void write_summary(Text *text, const CliOutcome *outcome) {
    static const char *const devices[] = {[CLI_DEVICE_GPU] = "the GPU",
                                          [CLI_DEVICE_CPU] = "the CPU device",
                                          [CLI_DEVICE_AUTO] = "several or unknown devices"};
    const ReportRun *found = &outcome->found;
    if (outcome->checked)
        cli_check_write_summary(text, outcome->checked, found);
    else
        report_run_write_summary(text, found, devices[outcome->device]);
    if (found->suppressed_count)
        text_format(text, "  %" PRIu64 " error%s suppressed\n", found->suppressed_count,
                    plural(found->suppressed_count));
    if (outcome->ending.signal)
        text_format(text, "  the program was ended by signal %d (%s)\n", outcome->ending.signal,
                    strsignal(outcome->ending.signal));
    if (lacks_required_checks(outcome))
        text_add(text, "  --require-checked is not met\n");
}

static uint64_t count_unprinted(const CliOutcome *outcome) {
    uint64_t limit = (uint64_t)outcome->config->settings.style.print_limit;
    return limit && outcome->found.error_count > limit ? outcome->found.error_count - limit : 0;
}

static void write_leak_summary(Text *text, const CliOutcome *outcome) {
    uint64_t bytes = 0, allocations = 0;
    for (size_t index = 0; index < json_array_size(outcome->found.errors); index++) {
        const json_t *error = json_array_get(outcome->found.errors, index);
        if (!strcmp(report_json_text(error, "kind"), report_kind_name(REPORT_LEAK))) {
            bytes += report_json_number(error, "size");
            allocations += report_json_number(error, "count");
        }
    }
    if (allocations || outcome->config->settings.leak_check)
        text_format(text, "%s LEAK SUMMARY: %" PRIu64 " bytes leaked in %" PRIu64 " allocations\n",
                    outcome->config->settings.style.prefix, bytes, allocations);
}

static void write_memcheck_ending(Text *text, const CliOutcome *outcome, const char *summary) {
    const ReportStyle *style = &outcome->config->settings.style;
    uint64_t errors = outcome->found.error_count;
    report_memcheck_write_remarks(text, summary, style);
    if (outcome->ending.status && outcome->config->memcheck.checks_exit_code)
        report_memcheck_write_remarks(text, "Target application returned an error\n", style);
    write_leak_summary(text, outcome);
    text_format(text, "%s ERROR SUMMARY: %" PRIu64 " error%s\n", style->prefix, errors,
                plural(errors));
    if (count_unprinted(outcome))
        text_format(text,
                    "%s ERROR SUMMARY: %" PRIu64 " errors were not printed. Use --print-limit "
                    "option to adjust the number of printed errors\n",
                    style->prefix, count_unprinted(outcome));
}

static void write_own_ending(Text *text, const CliOutcome *outcome, const char *summary, int file) {
    ReportMood mood = outcome->found.error_count ? REPORT_BAD
                      : is_complete(outcome)     ? REPORT_GOOD
                                                 : REPORT_DOUBTFUL;
    report_present_lines(text, summary, mood, &outcome->config->settings.style, file);
    if (count_unprinted(outcome))
        text_format(text, "  %" PRIu64 " error%s not printed, for --print-limit\n",
                    count_unprinted(outcome), plural(count_unprinted(outcome)));
}

/* The errors that the user has not seen, and the summary. */
static void write_ending(Text *text, const CliOutcome *outcome, const char *summary, int file) {
    const CliConfig *config = outcome->config;
    const ReportStyle *style = &config->settings.style;
    const char *number;
    json_t *error;
    json_object_foreach(outcome->found.unseen, number, error) {
        if (report_is_printed(strtoull(number, NULL, 10), style))
            report_present(text, error, style, file);
    }
    Text explanation = {0};
    if (outcome->found.is_explained)
        report_explain_run(&explanation, &outcome->found);
    bool is_memcheck = style->form == REPORT_FORM_MEMCHECK;
    if (is_memcheck)
        report_memcheck_write_remarks(text, explanation.bytes ?: "", style);
    else
        text_add(text, explanation.bytes ?: "");
    text_free(&explanation);
    if (config->memcheck.quiet && !outcome->found.error_count && !lacks_required_checks(outcome))
        return;
    if (is_memcheck)
        write_memcheck_ending(text, outcome, summary);
    else
        write_own_ending(text, outcome, summary, file);
}

static json_t *describe_program(const CliOutcome *outcome) {
    int signal = outcome->started ? outcome->ending.signal : 0;
    return json_pack(
        "{so so so}", "command", json_incref(outcome->command) ?: json_array(), "exit_status",
        outcome->started && !signal ? json_integer(outcome->ending.status) : json_null(), "signal",
        signal ? json_integer(signal) : json_null());
}

static json_t *make_report(const CliOutcome *outcome) {
    static const char *const devices[] = {[CLI_DEVICE_GPU] = "gpu", [CLI_DEVICE_CPU] = "cpu"};
    json_t *report = cli_need(report_run_write_json(&outcome->found, devices[outcome->device]));
    json_object_set_new(report, "program", cli_need(describe_program(outcome)));
    json_object_set(report, "check", json_object_get(outcome->checked, "check") ?: json_null());
    json_object_set(report, "check_summary",
                    json_object_get(outcome->checked, "summary") ?: json_null());
    json_object_set_new(report, "trouble", cli_need(report_json_string(cli_first_failure())));
    return report;
}

/* Takes the JSON. */
static void add_json(Text *text, json_t *json) {
    char *dump = cli_need(json_dumps(cli_need(json), JSON_INDENT(2)));
    text_format(text, "%s\n", dump);
    free(dump);
    json_decref(json);
}

static void write_result(Text *text, const CliOutcome *outcome, CliResult kind,
                         const char *summary) {
    const ReportRun *found = &outcome->found;
    if (kind == CLI_RESULT_SARIF)
        add_json(text, report_write_sarif(found, summary, cli_first_failure()));
    else if (kind == CLI_RESULT_SUPPRESSIONS)
        report_write_xml(text, found->errors, report_rule_for);
    else if (kind == CLI_RESULT_SAVE && outcome->config->memcheck.xml)
        report_write_xml(text, found->errors, report_memcheck_record);
    else
        add_json(text, make_report(outcome));
}

static bool finish_file(CliOutput *file, Text *text) {
    if (text->failed)
        cli_need(NULL);
    bool is_written = cli_output_finish(file, text->bytes ?: "", text->length);
    text_free(text);
    return is_written;
}

/* Also the errors that went to the log during the run, since it may be gone. */
static void print_instead_of_log(CliOutcome *outcome, const char *summary) {
    json_object_clear(outcome->found.unseen);
    for (size_t index = 0; index < json_array_size(outcome->found.errors); index++) {
        char *number = cli_format("%zu", index);
        json_object_set(outcome->found.unseen, number,
                        json_array_get(outcome->found.errors, index));
        free(number);
    }
    Text text = {0};
    write_ending(&text, outcome, summary, STDERR_FILENO);
    fputs(text.bytes ?: "", stderr);
    text_free(&text);
}

void cli_outcome_begin(const CliOutcome *outcome, CliResults *results, int stream) {
    const CliConfig *config = outcome->config;
    const ReportStyle *style = &config->settings.style;
    if (style->form == REPORT_FORM_MEMCHECK && !config->memcheck.quiet)
        dprintf(results->paths[CLI_RESULT_LOG] ? results->files[CLI_RESULT_LOG].file : stream,
                "%s COMPUTE-SANITIZER\n", style->prefix);
}

void cli_outcome_finish(CliOutcome *outcome, CliResults *results, int stream) {
    if (!report_run_add_notes(&outcome->found, outcome->config->notes.items))
        cli_need(NULL);
    Text summary = {0}, text = {0};
    if (has_results(outcome))
        write_summary(&summary, outcome);
    for (CliResult kind = 0; kind < CLI_RESULT_LOG; kind++) {
        if (results->paths[kind]) {
            write_result(&text, outcome, kind, summary.bytes);
            finish_file(&results->files[kind], &text);
        }
    }
    CliOutput *log = results->paths[CLI_RESULT_LOG] ? &results->files[CLI_RESULT_LOG] : NULL;
    if (has_results(outcome))
        write_ending(&text, outcome, cli_need(summary.bytes), log ? log->file : stream);
    if (log) {
        if (!finish_file(log, &text) && has_results(outcome))
            print_instead_of_log(outcome, summary.bytes);
    } else if (stream == STDOUT_FILENO) {
        finish_file(&(CliOutput){.file = stream}, &text);
    } else {
        fputs(text.bytes ?: "", stderr);
    }
    text_free(&text);
    text_free(&summary);
}

CliEnding cli_outcome_ending(const CliOutcome *outcome) {
    int error_status = outcome->config->error_exitcode;
    if (outcome->found.error_count > outcome->found.expected_count)
        return (CliEnding){.status = error_status};
    if (!outcome->started && !outcome->checked)
        return outcome->ending;
    if (cli_first_failure())
        return (CliEnding){.status = CLI_TROUBLE};
    if (!outcome->ending.status && lacks_required_checks(outcome))
        return (CliEnding){.status = error_status ? error_status : EXIT_FAILURE};
    return outcome->ending;
}

void cli_outcome_free(CliOutcome *outcome) {
    report_run_free(&outcome->found);
    json_decref(outcome->checked);
    json_decref(outcome->command);
    text_free(&outcome->rules);
}

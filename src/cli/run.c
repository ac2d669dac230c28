/* `warpsan run`: start the program with the library in it, then merge and show what was found. */
#include "cli/check.h"
#include "cli/commands.h"
#include "cli/compile.h"
#include "cli/deep.h"
#include "cli/device.h"
#include "cli/environment.h"
#include "cli/folder.h"
#include "cli/outcome.h"
#include "cli/suppressions.h"
#include "cli/trouble.h"
#include "report/json.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A bare name is looked for in PATH alone. */
static bool is_only_here(const char *program) {
    return !strchr(program, '/') && access(program, X_OK) == 0;
}

static void run_program(CliOutcome *run, const char *program, const char *libraries,
                        const ReportSettings *settings) {
    run->ending = (CliEnding){.status = CLI_TROUBLE};
    if (!cli_set_environment(libraries, settings) || !cli_set_wishes(&run->config->memcheck))
        return;
    CliList command = {0};
    cli_list_add(&command, program);
    for (size_t index = 1; index < run->config->operands.count; index++)
        cli_list_add(&command, run->config->operands.items[index]);
    run->ending = cli_run_process(command.items, false);
    free((void *)command.items);
    run->started = !run->ending.start_error;
    if (!run->started)
        cli_fail("cannot run %s: %s%s", program, strerror(run->ending.start_error),
                 is_only_here(program) ? "; for the one in this folder, put ./ before it" : "");
}

static void build_and_run(CliOutcome *run, const char *libraries, const ReportSettings *settings) {
    const char *operand = run->config->operands.items[0];
    char *program = cli_is_source(operand)
                        ? cli_compile(run->config, settings, libraries, &run->ending)
                        : cli_format("%s", operand);
    if (program)
        run_program(run, program, libraries, settings);
    free(program);
}

static void run_in_folder(CliOutcome *run, const char *libraries, const char *deep_library,
                          const char *folder) {
    Error error;
    if (!report_run_prepare(folder, &error) || !report_run_set_rules(folder, &run->rules, &error)) {
        cli_fail("%s", error.message);
        return;
    }
    ReportSettings settings = run->config->settings;
    settings.cpu_device = run->device == CLI_DEVICE_CPU;
    settings.cache_folder = report_settings()->cache_folder;
    settings.deep_library = deep_library;
    settings.run_folder = folder;

    if (run->config->command == CLI_CHECK)
        run->checked = cli_check(run->config, libraries, &settings, &run->ending);
    else
        build_and_run(run, libraries, &settings);
    if ((run->started || run->config->command == CLI_CHECK) &&
        !report_run_collect(&run->found, folder, &error))
        cli_fail("the results are incomplete: %s", error.message);
    cli_judge_deep(&run->found);
}

static void check_program(CliOutcome *run) {
    const CliConfig *config = run->config;
    bool is_check = config->command == CLI_CHECK;
    if (!is_check && config->nvcc_flags.count && !cli_is_source(config->operands.items[0])) {
        cli_fail("--nvcc-flag is only for a .cu file, and %s is not one",
                 config->operands.items[0]);
        return;
    }
    CliDevice device = is_check ? CLI_DEVICE_CPU : (CliDevice)config->device;
    if (!cli_choose_device(&device))
        return;
    run->device = device;
    char *libraries = cli_find_libraries(device == CLI_DEVICE_CPU);
    bool is_deep = config->deep || config->settings.deep_kernels;
    char *deep_library = libraries && is_deep ? cli_prepare_deep(config, device, libraries) : NULL;
    char *folder = (is_deep ? deep_library : libraries) ? cli_make_folder() : NULL;
    if (folder) {
        run_in_folder(run, libraries, deep_library, folder);
        cli_remove_folder(folder);
    }
    free(folder);
    free(deep_library);
    free(libraries);
}

static json_t *describe_command(const CliConfig *config) {
    json_t *command = json_array();
    for (size_t index = 0; index < config->operands.count; index++)
        command = report_json_append(command, report_json_string(config->operands.items[index]));
    return command;
}

CliEnding cli_run(CliConfig *config, bool is_valid) {
    CliOutcome run = {.config = config,
                      .ending.status = CLI_TROUBLE,
                      .found.is_explained = config->settings.explain,
                      .command = describe_command(config)};
    CliResults results;
    /* Before signals are held: opening a named pipe waits for its reader. */
    if (cli_results_open(&results, config)) {
        config->settings.log_file = results.shared_log;
        config->settings.defers_printing = results.paths[CLI_RESULT_LOG] && !results.shared_log;
        is_valid = is_valid && cli_read_suppressions(config, &run.rules);
        cli_hold_signals();
        if (is_valid) {
            cli_outcome_begin(&run, &results, STDERR_FILENO);
            check_program(&run);
        }
        cli_outcome_finish(&run, &results, STDERR_FILENO);
    }
    CliEnding ending = cli_outcome_ending(&run);
    if (run.started && !run.ending.signal && cli_first_failure())
        cli_say("the program's own exit status was %d", run.ending.status);
    cli_results_free(&results);
    cli_outcome_free(&run);
    return ending;
}

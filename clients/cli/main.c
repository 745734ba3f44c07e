/* seg: the daemon's jobs without a server, and training. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/job_command.h"
#include "clients/cli/meter.h"
#include "core/base/resources.h"
#include "core/base/version.h"
#include "proto/blame.h"
#include "proto/json.h"
#include "proto/options/command_line.h"
#include "proto/options/options_json.h"
#include "proto/parts.h"

enum { EXIT_USAGE = 2, MOST_COMMANDS = 16 };

static const seg_option workers_flag = {
    .name = "workers",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = 1024,
    .help = "The most threads that compute; by default, one for each processor.",
};

static const seg_option *const common_flags[] = {&seg_flag_options, &workers_flag,
                                                 &seg_option_max_pixels, nullptr};

static atomic_bool cancelled;
static atomic_int caught_signal;

static void on_signal(int number)
{
    atomic_store(&caught_signal, number);
    atomic_store(&cancelled, true);
}

/* The first signal lets work stop cleanly, and the second ends the process. */
static void catch_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

/* `commands` is zeroed, and ends at the first without a name. */
static seg_status list_commands(seg_context *context, seg_command *commands)
{
    static const seg_command *const others[] = {&seg_train_command, &seg_eval_command,
                                                &seg_tune_command, &seg_info_command, nullptr};
    for (const seg_job *const *job = seg_jobs; *job; job++) {
        SEG_TRY(seg_describe_job_command(context, *job, commands++));
    }
    for (const seg_command *const *other = others; *other; other++) {
        *commands++ = **other;
    }
    return SEG_OK;
}

static void print_commands(FILE *stream, const seg_command *commands)
{
    fputs("Usage: seg COMMAND ...\n\n", stream);
    for (const seg_command *command = commands; command->name; command++) {
        fprintf(stream, "  %-8s %s\n", command->name, command->summary);
    }
    fputs("\nseg COMMAND --help lists a command's flags.\n", stream);
}

static void print_help(const seg_command *command, const seg_option *const *table)
{
    printf("Usage: seg %s %s\n\n", command->name, command->usage);
    seg_print_wrapped(stdout, 0, command->summary);
    putchar('\n');
    seg_print_options(stdout, table);
}

static seg_status read_options_file(seg_context *context, const seg_option *const *table,
                                    seg_options *options)
{
    const char *path = seg_options_text(options, &seg_flag_options);
    if (!path) {
        return SEG_OK;
    }
    json_t *object = nullptr;
    seg_options from_file;
    SEG_TRY(seg_read_json_file(context, path, &object));
    SEG_TRY(seg_options_create(context, table, &from_file));
    SEG_TRY(seg_blame(context, path, seg_options_from_json(context, object, &from_file)));
    seg_options_inherit(options, &from_file);
    return SEG_OK;
}

/* Prints the help, if that is what the words ask for. */
static seg_status parse_words(seg_context *context, char *const *words, seg_invocation *invocation,
                              bool *helped)
{
    const seg_command *command = invocation->command;
    const seg_option *const *table = seg_join_tables(context, command->options, common_flags);
    if (!table) {
        return SEG_NO_MEMORY;
    }
    seg_arguments arguments;
    SEG_TRY(seg_options_create(context, table, &invocation->options));
    SEG_TRY(seg_parse_arguments(context, words, &invocation->options, &arguments));
    *helped = arguments.help;
    if (arguments.help) {
        print_help(command, table);
        return SEG_OK;
    }
    if (arguments.operand ? !command->operand : command->operand && !command->operand_is_optional) {
        return seg_fail(context, SEG_INVALID, "%.200s is %s; the usage is: seg %s %s",
                        arguments.operand ? arguments.operand : command->operand,
                        arguments.operand ? "not a flag" : "missing", command->name,
                        command->usage);
    }
    SEG_TRY(read_options_file(context, table, &invocation->options));
    invocation->operand = arguments.operand;
    invocation->limits.max_pixels =
        (size_t)seg_options_number(&invocation->options, &seg_option_max_pixels);
    return SEG_OK;
}

static void destroy_pool(void *pool)
{
    seg_pool_destroy(pool);
}

static seg_status run_command(seg_context *context, seg_invocation invocation)
{
    const int workers = seg_options_integer(&invocation.options, &workers_flag);
    context->pool = seg_pool_create((workers ? workers : seg_available_processors()) - 1);
    if (!context->pool) {
        return seg_fail(context, SEG_FAILED, "cannot start the threads; try fewer --workers");
    }
    SEG_TRY(seg_adopt(context, context->pool, destroy_pool));
    catch_signals();
    seg_meter meter;
    seg_meter_start(&meter);
    invocation.progress = &meter.progress;
    const seg_status status = invocation.command->run(context, &invocation);
    seg_meter_stop(&meter);
    if (status == SEG_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        return seg_fail(context, SEG_FAILED, "cannot write to standard output");
    }
    return status;
}

/* Returns the exit status. */
static int dispatch(seg_context *context, char *const *words)
{
    seg_command commands[MOST_COMMANDS] = {0};
    if (list_commands(context, commands) != SEG_OK) {
        seg_say(stderr, "seg: %s", context->error);
        return EXIT_FAILURE;
    }
    const char *name = words[0] ? words[0] : "";
    if (strcmp(name, "--version") == 0) {
        puts("seg " SEG_VERSION);
        return EXIT_SUCCESS;
    }
    const seg_command *command = commands;
    while (command->name && strcmp(command->name, name) != 0) {
        command++;
    }
    if (!command->name) {
        const bool asked = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
        if (!asked && *name) {
            seg_say(stderr, "seg: there is no command '%.60s'", name);
        }
        print_commands(asked ? stdout : stderr, commands);
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    }
    seg_invocation invocation = {.command = command};
    bool helped = false;
    const bool parsed = parse_words(context, words + 1, &invocation, &helped) == SEG_OK;
    if (parsed && (helped || run_command(context, invocation) == SEG_OK)) {
        return EXIT_SUCCESS;
    }
    seg_say(stderr, "seg %s: %s", name, context->error);
    return parsed ? EXIT_FAILURE : EXIT_USAGE;
}

int main(int count, char **words)
{
    seg_context context = {.arena = seg_arena_create(SEG_ARENA_DEFAULT_KEEP), .cancel = &cancelled};
    if (!context.arena) {
        fputs("seg: out of memory\n", stderr);
        return EXIT_FAILURE;
    }
    const int status = dispatch(&context, words + (count > 0));
    seg_arena_destroy(context.arena);
    if (status != EXIT_SUCCESS && atomic_load(&cancelled)) {
        raise(atomic_load(&caught_signal)); /* so that a calling script stops too */
    }
    return status;
}

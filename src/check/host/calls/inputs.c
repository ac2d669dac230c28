/* Where inputs come from: arguments, the environment, files and streams. */
#include "check/host/algebra/real.h"
#include "check/host/calls/models.h"

#include <stdlib.h>
#include <string.h>

enum { INTEGER, REAL, WITH_END = 2, MOST_HEADER_BYTES = 256, STRING_BYTES = 32 };

#define STRING(qualifier, member)                                                                  \
    "_ZN" qualifier "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE" member

/* The index of the argument that the pointer is the start of, or 0. */
static int argument_of(Call *call, Value text) {
    Machine *m = call->machine;
    const Object *object = value_only_object(m->store, call->state->path, text);
    return object && expr_is(m->algebra, text.bits, 0) ? object->argument : 0;
}

typedef enum Visit { VISIT_READ, VISIT_GO_BACK, VISIT_OPEN, VISIT_TELL } Visit;

static Guard *paths_of(Machine *m, Visit visit, Value file) {
    uintptr_t key[] = {visit, (uintptr_t)file.which, (uintptr_t)file.bits};
    void **slot = map_slot(m->arena, &m->visits, key, sizeof key);
    if (!*slot)
        *slot = arena_copy(m->arena, &(Guard){GUARD_NEVER}, 1, sizeof(Guard));
    return *slot;
}

static bool was_visited(Call *call, Visit visit, Value file) {
    Machine *m = call->machine;
    return guard_and(m->algebra, *paths_of(m, visit, file), call->state->path) != GUARD_NEVER;
}

static void note_visit(Call *call, Visit visit, Value file) {
    Machine *m = call->machine;
    Guard *paths = paths_of(m, visit, file);
    if (!m->rehearsals)
        *paths = guard_or(m->algebra, *paths, call->state->path);
}

/* Once the program has gone back in a file, what it reads may be what it read before. A witness
 * cannot choose that freely. */
static CheckSymbolKind kind_of_read(Call *call) {
    return was_visited(call, VISIT_GO_BACK, (Value){0}) ? CHECK_DATA : CHECK_INPUT;
}

static CheckSymbolKind begin_read(Call *call) {
    note_visit(call, VISIT_READ, (Value){0});
    return kind_of_read(call);
}

static void go_back(Call *call) {
    if (was_visited(call, VISIT_READ, (Value){0}))
        note_visit(call, VISIT_GO_BACK, (Value){0});
}

static Expr read_number(Call *call, uint32_t width, const char *origin) {
    return kind_of_read(call) == CHECK_INPUT
               ? models_input(call, width, origin)
               : symbol_new(call->machine->algebra, CHECK_DATA, width, origin);
}

static Expr has_ended(Call *call, CheckSymbolKind kind) {
    return symbol_hidden(call->machine->algebra, kind, 1, "whether the input has ended");
}

static Expr read_fails(Call *call) {
    return has_ended(call, begin_read(call));
}

/* `atoi` and `strtol` make the same integer of one text, so its width tells only reals apart. */
static uintptr_t reading_kind(uint32_t width, uintptr_t field) {
    return field & REAL ? width : 0;
}

/* The same text gives the same number each time. Text that cannot change, such as an option's, is
 * known by its place, and that in a buffer by its first character. */
static Expr parse_other_text(Call *call, Value text, uint32_t width, uintptr_t field) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    const char *origin = models_plain_name(call->routine);
    Referents all = value_referents(m->store, call->state->path, text);
    const Object *object =
        all.items[all.count == 2 && all.items[0].object->kind == OBJECT_NONE].object;
    if (all.count > 2 || strcmp(origin, "fscanf") == 0 || strcmp(origin, "scanf") == 0)
        return read_number(call, width, origin);
    bool is_fixed = object->kind == OBJECT_OPAQUE;
    Expr mark = is_fixed ? text.bits : models_load_number(call, text, 0, 1);
    if (!is_fixed && expr_is_number(a, mark, NULL))
        return read_number(call, width, origin);
    uintptr_t key[] = {(uintptr_t)object, (uintptr_t)mark, reading_kind(width, field), field};
    void **known = map_slot(m->arena, &m->readings, key, sizeof key);
    if (*known)
        return expr_resize(a, *known, width, true);
    Expr input = *known = read_number(call, width, origin);
    if (!is_fixed)
        expr_note(a, input)->born = expr_note(a, mark)->born;
    else if (expr_is_number(a, text.bits, NULL))
        expr_note(a, input)->born = object->initial->cells.items[0].fill->born;
    return input;
}

/* One input that an argument was parsed to, and the paths on which it was. */
typedef struct Reading {
    Expr input;
    Guard paths;
    struct Reading *next;
} Reading;

/* Parsing an argument twice gives one input. Branches that exclude each other get one each, since
 * they give it different names. */
static Expr parse_input(Call *call, Value text, uint32_t width, uintptr_t field) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    Guard path = call->state->path;
    int argument = argument_of(call, text);
    if (!argument)
        return parse_other_text(call, text, width, field);
    uintptr_t key[] = {(uintptr_t)argument, reading_kind(width, field), field};
    void **first = map_slot(m->arena, &m->readings, key, sizeof key);
    Expr input = NULL;
    for (Reading *old = *first; old; old = old->next) {
        if (guard_and(a, old->paths, path) == GUARD_NEVER)
            continue;
        Expr earlier = expr_resize(a, old->input, width, true);
        if (input) {
            input = expr_ite(a, guard_expr(a, guard_given(a, old->paths, path)), earlier, input);
            continue;
        }
        input = earlier;
        old->paths = guard_or(a, old->paths, path);
    }
    if (input)
        return input;
    input = models_input(call, width, arena_format(m->arena, "argv[%d]", argument));
    symbol_of(a, input)->about.argument = argument;
    expr_note(a, input)->born = 1;
    /* A path in a loop speaks of one round, and says nothing of where else it was read. */
    bool is_plain = !(expr_note(a, guard_expr(a, path))->kinds & ~KIND_BIT(CHECK_INPUT));
    *first = arena_copy(m->arena, &(Reading){input, is_plain ? path : GUARD_ALWAYS, *first}, 1,
                        sizeof(Reading));
    return input;
}

static void parse_number(Call *call) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    uint32_t width = models_result_width(call);
    const char *text = state_string(m->store, call->state, call->args[0]);
    if (!text)
        call->result.bits = parse_input(call, call->args[0], width, call->variant & REAL);
    else if (call->variant & REAL)
        call->result.bits = real_number(a, width, strtod(text, NULL));
    else
        call->result.bits = expr_number(
            a, width,
            (uint64_t)strtoll(
                text, NULL, call->count > 2 ? (int)expr_note(a, call->args[2].bits)->number : 10));
    if (call->variant & WITH_END)
        state_store(m->store, call->state, call->args[1],
                    value_moved(m->store, call->args[0], text ? strlen(text) : 1));
}

/* The bits that the conversion after a `%` stores, or 0 for text. */
static uint32_t scanned_width(const char **format) {
    const char *at = *format + strspn(*format, "0123456789");
    size_t shorts = strspn(at, "h"), longs = strspn(at, "lLzjtq");
    at += shorts + longs;
    char conversion = *at;
    if (conversion == '[' && strchr(at + 1, ']'))
        at = strchr(at + 1, ']');
    *format = at + (*at != '\0');
    if (!conversion || !strchr("diuxXonfegEG", conversion))
        return 0;
    return longs ? 64 : 32 >> (shorts > 2 ? 2 : shorts);
}

static Expr either(Call *call, Expr question, uint64_t x, uint64_t y) {
    Algebra *a = call->machine->algebra;
    uint32_t width = models_result_width(call);
    return expr_ite(a, question, expr_number(a, width, x), expr_number(a, width, y));
}

/* The variant is the index of the format. */
static void scan(Call *call) {
    Machine *m = call->machine;
    uint32_t first = (uint32_t)call->variant + 1, next = first;
    const char *format = state_string(m->store, call->state, call->args[call->variant]);
    if (!format) {
        models_call_unseen(call);
        return;
    }
    while (next < call->count && (format = strchr(format, '%'))) {
        format++;
        if (*format == '%' || *format == '*') {
            format++;
            continue;
        }
        uint32_t width = scanned_width(&format);
        Value place = call->args[next++];
        uintptr_t field =
            (uintptr_t)2 * (next - first - 1) + (strchr("fegEG", format[-1]) ? REAL : INTEGER);
        if (width)
            models_store_number(call, place, 0, parse_input(call, call->args[0], width, field));
        else if (place.high ||
                 expr_is(m->algebra, place.bits, 0)) /* an array, or all of a buffer */
            state_fill(m->store, call->state, place, NULL,
                       fill_unknown(m->store, CHECK_INPUT, call->routine->name));
    }
    bool is_text = strcmp(models_plain_name(call->routine), "sscanf") == 0;
    Expr fails = is_text ? has_ended(call, kind_of_read(call)) : read_fails(call);
    call->result.bits = either(call, fails, UINT64_MAX, next - first);
}

/* A header's fields are inputs. What is larger is an array, whose elements we do not follow. */
static void read_into(Call *call, Value place, Expr size) {
    Machine *m = call->machine;
    uint64_t bytes;
    bool is_header = expr_is_number(m->algebra, size, &bytes) && bytes <= MOST_HEADER_BYTES;
    state_fill(m->store, call->state, place, size,
               is_header ? fill_unknown(m->store, begin_read(call), "a file")
                         : fill_data(m->store));
}

static void read_items(Call *call) {
    Algebra *a = call->machine->algebra;
    read_into(call, call->args[0], expr_mul(a, models_size(call, 1), models_size(call, 2)));
    call->result.bits = expr_ite(a, read_fails(call), call->result.bits, models_size(call, 2));
}

static void read_bytes(Call *call) {
    Algebra *a = call->machine->algebra;
    read_into(call, call->args[1], models_size(call, 2));
    call->result =
        call->variant
            ? call->args[0]
            : value_number(expr_ite(a, read_fails(call), call->result.bits, models_size(call, 2)));
}

static Value text_or_null(Call *call, Value text) {
    Store *store = call->machine->store;
    return value_choose(store,
                        symbol_hidden(store->algebra, CHECK_INPUT, 1, "whether some text is there"),
                        text, call->result);
}

static Value new_text(Call *call) {
    return value_new_text(call->machine->store, call->routine->name);
}

static void read_line(Call *call) {
    Store *store = call->machine->store;
    state_fill(store, call->state, call->args[0], models_size(call, 1),
               fill_unknown(store, begin_read(call), "a file"));
    call->result = value_choose(store, read_fails(call), call->result, call->args[0]);
}

static void find_text(Call *call) {
    call->result = text_or_null(call, new_text(call));
}

static void get_environment(Call *call) {
    Machine *m = call->machine;
    const char *name = state_string(m->store, call->state, call->args[0]);
    const Value *known = name ? map_get(&m->environment, name, strlen(name) + 1) : NULL;
    if (known) {
        call->result = *known;
        return;
    }
    find_text(call);
    if (name)
        *map_slot(m->arena, &m->environment, name, strlen(name) + 1) =
            arena_copy(m->arena, &call->result, 1, sizeof(Value));
}

static void duplicate_text(Call *call) {
    call->result = new_text(call);
}

static void give_flag(Call *call) {
    call->result.bits = either(
        call, symbol_hidden(call->machine->algebra, CHECK_INPUT, 1, "a test of the input"), 1, 0);
}

static void test_end(Call *call) {
    call->result.bits = either(call, read_fails(call), 1, 0);
}

static void tell_position(Call *call) {
    uint32_t width = models_result_width(call);
    call->result.bits =
        was_visited(call, VISIT_TELL, call->args[0])
            ? symbol_new(call->machine->algebra, CHECK_DATA, width, call->routine->name)
            : models_input(call, width, call->routine->name);
    note_visit(call, VISIT_TELL, call->args[0]);
}

/* The variant says whether it returns its stream. An offset and an origin of 0 mean the start. */
static void seek(Call *call) {
    Algebra *a = call->machine->algebra;
    if (expr_is(a, call->args[1].bits, 0) && expr_is(a, call->args[2].bits, 0))
        go_back(call);
    if (call->variant)
        call->result = call->args[0];
}

/* The variant is the index of the file's name, which for a stream follows the stream itself. */
static void open_file(Call *call) {
    Value name = call->args[call->variant];
    if (was_visited(call, VISIT_OPEN, name))
        go_back(call);
    note_visit(call, VISIT_OPEN, name);
    (call->variant ? models_call_unseen : find_text)(call);
}

static void choose_character(Call *call, Expr is_at_end) {
    Algebra *a = call->machine->algebra;
    uint32_t width = models_result_width(call);
    Expr character = symbol_hidden(a, CHECK_INPUT, 8, "a character of the input");
    call->result.bits = expr_ite(a, is_at_end, expr_number(a, width, UINT64_MAX),
                                 expr_resize(a, character, width, false));
}

static void give_character(Call *call) {
    choose_character(call, read_fails(call));
}

static void get_option(Call *call) {
    Machine *m = call->machine;
    LLVMValueRef text = LLVMGetNamedGlobal(m->program->module, "optarg");
    if (text)
        state_store(m->store, call->state, machine_operand(m, text), new_text(call));
    choose_character(call, has_ended(call, CHECK_INPUT));
}

/* An argument cannot equal two different words, so which word it is is one input. */
static void compare_text(Call *call) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    const char *texts[2];
    for (int i = 0; i < 2; i++)
        texts[i] = state_string(m->store, call->state, call->args[i]);
    uint64_t length = MOST_HEADER_BYTES;
    bool is_exact =
        !call->variant && (call->count < 3 || expr_is_number(a, call->args[2].bits, &length));
    int known = texts[1] != NULL;
    if (texts[0] && texts[1] && is_exact) {
        call->result.bits =
            expr_like(a, call->result.bits, (uint64_t)strncmp(texts[0], texts[1], length));
    } else if (texts[known] && call->count == 2 && argument_of(call, call->args[!known])) {
        Expr word = store_answer(m->store, (const void *[]){call->args[!known].which, NULL, m},
                                 CHECK_INPUT, 16, "which word an argument is");
        symbol_of(a, word)->is_hidden = true;
        expr_note(a, word)->born = 1;
        void **number = map_slot(m->arena, &m->words, texts[known], strlen(texts[known]) + 1);
        *number = *number ? *number : (void *)(uintptr_t)m->words.count;
        Expr differs = expr_not(a, expr_equal(a, word, expr_like(a, word, (uintptr_t)*number)));
        call->result.bits = expr_resize(a, differs, models_result_width(call), false);
    } else {
        give_flag(call);
    }
}

static void measure_text(Call *call) {
    Machine *m = call->machine;
    const char *text = state_string(m->store, call->state, call->args[0]);
    call->result.bits = text ? expr_number(m->algebra, 64, strlen(text))
                             : symbol_new(m->algebra, CHECK_DATA, 64, "the length of a string");
}

/* A std::string begins with the pointer to its text. Any change that has no model loses it. */
static void make_string(Call *call) {
    Store *store = call->machine->store;
    Value text = call->variant ? models_load_pointer(call, call->args[1], 0) : call->args[1];
    state_fill(store, call->state, call->args[0], expr_number(store->algebra, 64, STRING_BYTES),
               fill_unknown(store, CHECK_DATA, "a string"));
    state_store(store, call->state, call->args[0], text);
    if (call->result.bits)
        call->result = call->args[0];
}

static void get_string_text(Call *call) {
    call->result = models_load_pointer(call, call->args[0], 0);
}

static void compare_string(Call *call) {
    Value texts[] = {models_load_pointer(call, call->args[0], 0), call->args[1]};
    Call plain = *call;
    plain.args = texts;
    compare_text(&plain);
    call->result = plain.result;
}

/* The argument that a string stream was made of, until something is read from it. */
static void **unread_argument(Machine *m, Value stream) {
    uintptr_t key[] = {(uintptr_t)stream.which, (uintptr_t)stream.bits};
    return map_slot(m->arena, &m->string_streams, key, sizeof key);
}

static void make_string_stream(Call *call) {
    Machine *m = call->machine;
    Value text = models_load_pointer(call, call->args[1], 0);
    *unread_argument(m, call->args[0]) =
        argument_of(call, text) ? arena_copy(m->arena, &text, 1, sizeof text) : NULL;
    models_call_cpp_library(call);
}

/* istream::operator>>, whose mangled name ends with the type. */
static void extract(Call *call) {
    const char *name = call->routine->name;
    char type = name[strlen(name) - 1];
    uint32_t width = strchr("lmxyd", type) ? 64 : 32;
    if (strchr("stb", type))
        width = type == 'b' ? 8 : 16;
    void **unread = unread_argument(call->machine, call->args[0]);
    const Value *argument = *unread;
    *unread = NULL;
    begin_read(call);
    models_store_number(
        call, call->args[1], 0,
        argument ? parse_input(call, *argument, width, strchr("fd", type) ? REAL : INTEGER)
                 : read_number(call, width, "a stream"));
    call->result = call->args[0];
}

/* Asking for the same option twice gives the same answer. */
static void look_up_option(Call *call) {
    Machine *m = call->machine;
    const char *option = state_string(m->store, call->state, call->args[2]);
    const void *key[] = {call->args[2].which, call->routine, option ? NULL : call->args};
    call->result.bits = store_answer(m->store, key, CHECK_INPUT, models_result_width(call),
                                     arena_format(m->arena, "-%s", option ? option : ""));
}

const CallModel models_of_inputs[] = {
    {"atoi", parse_number, 1, INTEGER},
    {"atol", parse_number, 1, INTEGER},
    {"atoll", parse_number, 1, INTEGER},
    {"atof", parse_number, 1, REAL},
    {"strtol", parse_number, 3, INTEGER | WITH_END},
    {"strtoll", parse_number, 3, INTEGER | WITH_END},
    {"strtoul", parse_number, 3, INTEGER | WITH_END},
    {"strtoull", parse_number, 3, INTEGER | WITH_END},
    {"strtof", parse_number, 2, REAL | WITH_END},
    {"strtod", parse_number, 2, REAL | WITH_END},
    {"scanf", scan, 1, 0},
    {"fscanf", scan, 2, 1},
    {"sscanf", scan, 2, 1},
    {"fread", read_items, 4, 0},
    {"read", read_bytes, 3, 0},
    {"_ZNSi4readEPcl", read_bytes, 3, 1},
    {"fgets", read_line, 3, 0},
    {"getenv", get_environment, 1, 0},
    {"strtok", find_text, 0, 0},
    {"strchr", find_text, 0, 0},
    {"strrchr", find_text, 0, 0},
    {"strstr", find_text, 0, 0},
    {"fopen*", open_file, 1, 0},
    {"_ZNSt14basic_ifstreamIcSt11char_traitsIcEEC1EPKc*", open_file, 2, 1},
    {"_ZNSt14basic_ifstreamIcSt11char_traitsIcEEC1ERK*", open_file, 2, 1},
    {"_ZNSt14basic_ifstreamIcSt11char_traitsIcEE4open*", open_file, 2, 1},
    {"rewind", go_back, 0, 0},
    {"fseek*", seek, 3, false},
    {"_ZNSi5seekg*", seek, 3, true},
    {"strdup", duplicate_text, 0, 0},
    {"ftell*", tell_position, 1, 0},
    {"feof", test_end, 0, 0},
    {"getopt*", get_option, 0, 0},
    {"getc", give_character, 0, 0},
    {"fgetc", give_character, 0, 0},
    {"getchar", give_character, 0, 0},
    {"strcmp", compare_text, 2, 0},
    {"strncmp", compare_text, 3, 0},
    {"strcasecmp", compare_text, 2, 1},
    {"strncasecmp", compare_text, 3, 1},
    {"strlen", measure_text, 1, 0},
    {STRING("", "C1EPKcRKS3_"), make_string, 2, 0},
    {STRING("", "C2IS3_EEPKcRKS3_"), make_string, 2, 0},
    {STRING("", "aSEPKc"), make_string, 2, 0},
    {STRING("", "C1ERKS4_"), make_string, 2, 1},
    {STRING("K", "5c_strEv"), get_string_text, 1, 0},
    {STRING("K", "7compareEPKc"), compare_string, 2, 0},
    {"_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEC1ERK*", make_string_stream, 2,
     0},
    {"_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEEC1ERK*", make_string_stream, 2, 0},
    {"_ZNSirsER*", extract, 2, 0},
    /* Of helper_string.h, which comes with NVIDIA's samples. */
    {"_Z16checkCmdLineFlagiPPKcS0_", look_up_option, 3, 0},
    {"_Z21getCmdLineArgumentIntiPPKcS0_", look_up_option, 3, 0},
    {"_Z23getCmdLineArgumentFloatiPPKcS0_", look_up_option, 3, 0},
    {0},
};

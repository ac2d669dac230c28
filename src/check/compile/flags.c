#include "check/compile/flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The CPU device, which confirms findings, runs nothing newer than CPU_TARGET. */
enum { MAX_OPTION_FILES = 64, OLDEST_TARGET = 75, CPU_TARGET = 90 };

/* Each list of names is separated by spaces. */
static const char option_files[] = "-optf --options-file";
static const char languages[] = "-x --x";
static const char targets[] = "-arch --gpu-architecture -gencode --generate-code";
static const char dropped_with_value[] =
    "-o --output-file -odir --output-directory -code --gpu-code -MF --dependency-output -MT "
    "--dependency-target-name -Werror --Werror -keep-dir --keep-dir -t --threads -dopt --dopt";
static const char dropped[] =
    "-c --compile -dw --device-w -ptx --ptx -cubin --cubin -fatbin --fatbin -E --preprocess -lib "
    "--lib -run --run -shared --shared -dlink --device-link -dlto --dlink-time-opt -lto --lto -G "
    "--device-debug -M -MM -MD -MMD -MP --generate-dependencies-with-compile "
    "--generate-nonsystem-dependencies-with-compile -keep --keep -save-temps --save-temps -v "
    "--verbose -lineinfo --generate-line-info -src-in-ptx --source-in-ptx";
static const char relocatable[] = "-dc --device-c";
static const char relocation[] = "-rdc --relocatable-device-code";

/* gcc's and clang's. The value of one of the first may be joined to it. */
static const char *const preprocessor_flags[] = {
    "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros",
};
static const char language_flags[] =
    "-fsigned-char -funsigned-char -fshort-enums -fms-extensions -fno-exceptions -fno-rtti "
    "-pthread -msse3 -mssse3 -msse4.1 -msse4.2 -mavx -mavx2 -mavx512f -mfma -mf16c -march=native";

/* nvcc's macros for itself, and for its pass over the device code. */
static const char *const nvcc_macros[] = {"__CUDA", "__NV", "CUDA_DOUBLE_MATH_FUNCTIONS"};

static bool starts_with(const char *word, const char *start) {
    return !strncmp(word, start, strlen(start));
}

static bool is_among(const char *word, size_t length, const char *names) {
    for (size_t size; *names; names += size + (names[size] == ' ')) {
        size = strcspn(names, " ");
        if (size == length && !strncmp(word, names, length))
            return true;
    }
    return false;
}

static bool is_switch(const char *word, const char *names) {
    return is_among(word, strlen(word), names);
}

/* The value of one of the named flags, as in `-x cu` and `-x=cu`, or NULL. Moves to its last word.
 */
static const char *take_value(Words flags, uint32_t *index, const char *names) {
    const char *word = flags.items[*index];
    size_t length = strcspn(word, "=");
    if (!is_among(word, length, names))
        return NULL;
    if (word[length])
        return word + length + 1;
    return *index + 1 < flags.count ? flags.items[++*index] : "";
}

/* Whether the word is the value of a flag that passes it on, as in `-Xptxas -v`. */
static bool is_passed_on(Words flags, uint32_t index) {
    const char *before = index ? flags.items[index - 1] : "";
    size_t length = strlen(before), ending = strlen("-options");
    if (*before != '-' || strchr(before, '='))
        return false;
    return before[1] == 'X' || (length > ending && !strcmp(before + length - ending, "-options"));
}

bool flags_expand_files(Arena *arena, const char *folder, Words *flags, Error *error) {
    for (uint32_t index = 0, files = 0; index < flags->count;) {
        uint32_t start = index;
        const char *word = flags->items[index];
        const char *name = *word == '@' ? word + 1 : take_value(*flags, &index, option_files);
        index++;
        if (!name)
            continue;
        const char *path = words_path_in(arena, folder, name), *text = words_read_file(arena, path);
        if (!text)
            return error_set(error, "cannot read the flags in %s: %s", path, strerror(errno));
        if (++files > MAX_OPTION_FILES)
            return error_set(error, "more than %d files of flags, at %s", MAX_OPTION_FILES, path);
        Words expanded = {0};
        words_add_all(arena, &expanded, (Words){.items = flags->items, .count = start});
        if (!words_split(arena, text, &expanded))
            return error_set(error, "%s has an open quote", path);
        words_add_all(arena, &expanded,
                      (Words){.items = flags->items + index, .count = flags->count - index});
        *flags = expanded;
        index = start;
    }
    return true;
}

const char *flags_language(Words flags) {
    const char *language = NULL;
    for (uint32_t index = 0; index < flags.count; index++)
        language = take_value(flags, &index, languages) ?: language;
    return language;
}

bool flags_are_relocatable(Words flags) {
    const char *value = "false";
    for (uint32_t index = 0; index < flags.count; index++)
        value = take_value(flags, &index, relocation) ?: value;
    return !strcmp(value, "true");
}

/* The "90a" of "arch=compute_90a,code=sm_90a", or NULL for "native" and the like. */
static const char *target_in(Arena *arena, const char *value) {
    const char *digits = value + strcspn(value, "0123456789");
    return *digits ? arena_string(arena, digits, strspn(digits, "0123456789af")) : NULL;
}

/* The newest that the CPU device runs, or else the oldest. */
static bool is_better_target(const char *target, const char *best) {
    long number = strtol(target, NULL, 10), so_far = best ? strtol(best, NULL, 10) : 0;
    if (number < OLDEST_TARGET)
        return false;
    if (number <= CPU_TARGET)
        return number > so_far || so_far > CPU_TARGET;
    return !best || (so_far > CPU_TARGET && number < so_far);
}

Words flags_without_output(Arena *arena, Words flags) {
    Words kept = {0};
    const char *best = NULL, *value;
    for (uint32_t index = 0; index < flags.count; index++) {
        const char *word = flags.items[index];
        if (is_passed_on(flags, index)) {
            VEC_PUSH(arena, kept, word);
        } else if ((value = take_value(flags, &index, targets))) {
            const char *target = target_in(arena, value);
            best = target && is_better_target(target, best) ? target : best;
        } else if (!is_switch(word, dropped) && !take_value(flags, &index, dropped_with_value) &&
                   !take_value(flags, &index, languages)) {
            VEC_PUSH(arena, kept, is_switch(word, relocatable) ? "-rdc=true" : word);
        }
    }
    VEC_PUSH(arena, kept,
             best ? arena_format(arena, "-arch=sm_%s", best)
                  : arena_format(arena, "-arch=sm_%d", CPU_TARGET));
    return kept;
}

/* Moves to the last word of a preprocessor's flag. NULL if this is none. */
static const char *take_preprocessor_flag(Words flags, uint32_t *index, const char **value) {
    const char *word = flags.items[*index];
    for (size_t row = 0; row < COUNT_OF(preprocessor_flags); row++) {
        if (!starts_with(word, preprocessor_flags[row]))
            continue;
        *value = word + strlen(preprocessor_flags[row]);
        if (!**value && *index + 1 < flags.count)
            *value = flags.items[++*index];
        return preprocessor_flags[row];
    }
    return NULL;
}

/* nvcc splits a value at commas, and then hands it to a shell. */
static const char *quote_for_nvcc(Arena *arena, const char *value) {
    char *quoted = ARENA_ARRAY(arena, char, 4 * strlen(value) + 1), *to = quoted;
    for (; *value; *to++ = *value++)
        if (strchr(",\"\\", *value))
            *to++ = '\\';
    return quoted;
}

Words flags_of_other_compiler(Arena *arena, Words flags) {
    Words kept = {0};
    for (uint32_t index = 0; index < flags.count; index++) {
        const char *word = flags.items[index], *value;
        const char *flag = take_preprocessor_flag(flags, &index, &value);
        const char *standard = starts_with(word, "-std=") ? strstr(word, "++") : NULL;
        if (flag && is_switch(flag, "-D -U -I -isystem -include"))
            words_add(arena, &kept, flag, quote_for_nvcc(arena, value), NULL);
        else if (flag && !strcmp(flag, "-imacros"))
            words_add(arena, &kept, "-include", quote_for_nvcc(arena, value), NULL);
        else if (flag)
            words_add(arena, &kept, "-I", quote_for_nvcc(arena, value), NULL);
        else if (standard && is_switch(standard, "++11 ++14 ++17 ++20"))
            VEC_PUSH(arena, kept, arena_format(arena, "-std=c%s", standard));
        else if (starts_with(word, "-std=") || is_switch(word, language_flags))
            words_add(arena, &kept, "-Xcompiler", word, NULL);
        else if ((value = take_value(flags, &index, "--cuda-gpu-arch --offload-arch")))
            words_add(arena, &kept, "-arch", value, NULL);
    }
    return kept;
}

static bool is_for_nvcc_alone(const char *flag, const char *value) {
    if (!strcmp(flag, "-include"))
        return !strcmp(value, "cuda_runtime.h");
    for (size_t index = 0; index < COUNT_OF(nvcc_macros); index++)
        if (!strcmp(flag, "-D") && starts_with(value, nvcc_macros[index]))
            return !starts_with(value, "__CUDA_NO_");
    return false;
}

static bool is_own_macro(const char *flag, const char *value) {
    return is_switch(flag, "-D -U") && *value != '_' && !starts_with(value, "CUDA_") &&
           !starts_with(value, "NDEBUG");
}

static const char *directive_of(Arena *arena, const char *flag, const char *value) {
    int name = (int)strcspn(value, "=");
    if (!strcmp(flag, "-U"))
        return arena_format(arena, "#undef %s\n", value);
    return arena_format(arena, "#define %.*s %s\n", name, value,
                        value[name] ? value + name + 1 : "1");
}

Words flags_for_clang(Arena *arena, Words preprocessor, const char **macros) {
    Words kept = {0};
    for (uint32_t index = 1; index < preprocessor.count; index++) {
        const char *word = preprocessor.items[index], *value;
        const char *flag = take_preprocessor_flag(preprocessor, &index, &value);
        if (flag && is_for_nvcc_alone(flag, value))
            continue;
        if (flag && macros && is_own_macro(flag, value))
            *macros = arena_format(arena, "%s%s", *macros, directive_of(arena, flag, value));
        else if (flag)
            words_add(arena, &kept, flag, value, NULL);
        else if (starts_with(word, "-std=") || is_switch(word, language_flags))
            VEC_PUSH(arena, kept, word);
    }
    return kept;
}

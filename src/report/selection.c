#include "report/selection.h"

#include "report/pattern.h"

#include <stdlib.h>
#include <string.h>

typedef enum Test { TEST_EQUAL, TEST_PART, TEST_PATTERN } Test;

typedef struct Key {
    const char *start;
    Test test;
} Key;

static const Key kernel_keys[] = {{"kernel_name=", TEST_EQUAL},     {"kne=", TEST_EQUAL},
                                  {"kernel_substring=", TEST_PART}, {"kns=", TEST_PART},
                                  {"regex=", TEST_PATTERN},         {0}};
static const Key process_keys[] = {{"regex:", TEST_PATTERN}, {"", TEST_EQUAL}, {0}};

static bool passes(Test test, const char *value, const char *name) {
    return test == TEST_EQUAL  ? !strcmp(name, value)
           : test == TEST_PART ? strstr(name, value) != NULL
                               : report_pattern_occurs(value, name);
}

/* Returns whether some item matches `name`, or with no name, whether all items are valid. */
static bool walk(const Key *keys, const char *list, const char *name, Error *error) {
    for (const char *at = list; *at;) {
        const Key *key = keys;
        while (key->start && strncmp(at, key->start, strlen(key->start)) != 0)
            key++;
        if (!key->start)
            return error_set(error,
                             "it must start with kernel_name= (kne=), kernel_substring= "
                             "(kns=) or regex=, at '%s'",
                             at);
        at += strlen(key->start);
        bool has_commas = key->test == TEST_PATTERN && keys == kernel_keys;
        size_t length = strcspn(at, has_commas ? "\n" : ",\n");
        char *value = strndup(at, length);
        bool is_valid =
            value && length && (key->test != TEST_PATTERN || report_pattern_is_valid(value));
        bool is_match = is_valid && name && passes(key->test, value, name);
        free(value);
        if (!is_valid)
            return error_set(error, "'%.*s' is %s", (int)length, at,
                             length ? "no regular expression, or too complex" : "empty");
        if (is_match)
            return true;
        at += length + strspn(at + length, ",\n");
    }
    return !name;
}

bool report_kernel_filter_check(const char *filter, Error *error) {
    return walk(kernel_keys, filter, NULL, error);
}

bool report_kernel_filters_match(const char *list, const char *mangled_name) {
    return walk(kernel_keys, list, mangled_name, &(Error){0});
}

bool report_process_filter_check(const char *filter, Error *error) {
    return walk(process_keys, filter, NULL, error);
}

bool report_process_filters_match(const char *list, const char *name) {
    return walk(process_keys, list, name, &(Error){0});
}

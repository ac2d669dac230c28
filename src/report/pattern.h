/* All the user's regular expressions, as people write them for compute-sanitizer. */
#ifndef WARPSAN_REPORT_PATTERN_H
#define WARPSAN_REPORT_PATTERN_H

#include <regex.h>
#include <stdbool.h>

/* They are POSIX extended ones, with \d and (?: too. One that is not valid matches nothing.
 * Nor is one valid that could crash or stall the C library. */
bool report_pattern_is_valid(const char *pattern);
bool report_pattern_occurs(const char *pattern, const char *text);
bool report_pattern_is_all_of(const char *pattern, const char *text);

/* For regexec, with no limits: try one that is not valid in a process that may die of it first. */
bool report_pattern_compile(regex_t *compiled, const char *pattern);

#endif

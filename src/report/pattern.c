#include "report/pattern.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* The C library writes out each repeat, and needs stack for each group and time for each pair of
 * operators. Anchors in a repeat, or a repeat of what may be empty, can take it for ever. */
enum { MAX_GROUP_DEPTH = 16, MAX_WEIGHT = 1 << 16, OPERATOR_WEIGHT = 256, ANCHOR_WEIGHT = 8192 };

typedef struct Piece {
    size_t weight;
    bool may_be_empty;
} Piece;

static const char *after_brackets(const char *at) {
    at += 1 + (at[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *end = NULL;
        if (*at == '[' && at[1] && strchr(":.=", at[1]))
            end = strstr(at + 2, (char[]){at[1], ']', '\0'});
        at = end ? end + 1 : at;
    }
    return at + (*at != '\0');
}

static Piece weigh_choice(const char **at, int depth);

static Piece weigh_atom(const char **at, int depth) {
    const char *first = (*at)++;
    if (*first == '(') {
        if (depth == MAX_GROUP_DEPTH)
            return (Piece){MAX_WEIGHT, false};
        Piece group = weigh_choice(at, depth + 1);
        *at += **at == ')';
        return (Piece){group.weight + OPERATOR_WEIGHT, group.may_be_empty};
    }
    bool is_anchor = *first == '^' || *first == '$';
    if (*first == '[') {
        *at = after_brackets(first);
    } else if (*first == '\\' && first[1]) {
        (*at)++;
        if (first[1] >= '1' && first[1] <= '9')
            return (Piece){MAX_WEIGHT, false};
        is_anchor = strchr("bB<>`'", first[1]);
    }
    return (Piece){is_anchor ? ANCHOR_WEIGHT : 1, is_anchor};
}

static Piece weigh_repeats(const char **at, Piece piece) {
    while (**at && strchr("?*+{", **at) && piece.weight < MAX_WEIGHT) {
        char kind = *(*at)++, *end = NULL;
        size_t least = kind == '+', most = kind == '?';
        if (kind == '{') {
            least = most = strtoul(*at, &end, 10);
            if (*end == ',')
                most = strtoul(end + 1, &end, 10);
            if (*end != '}')
                return (Piece){MAX_WEIGHT, false};
            *at = end + 1;
        }
        if (least >= MAX_WEIGHT || most >= MAX_WEIGHT || (piece.may_be_empty && most != 1))
            return (Piece){MAX_WEIGHT, false};
        size_t optional = most > least ? most - least : 1;
        piece.weight = least * piece.weight + optional * (piece.weight + OPERATOR_WEIGHT);
        piece.may_be_empty |= !least;
    }
    return piece;
}

/* Outside all groups it takes only one alternative. */
static Piece weigh_choice(const char **at, int depth) {
    Piece all = {0};
    bool branch_may_be_empty = true;
    while (**at && **at != (depth ? ')' : '|') && all.weight < MAX_WEIGHT) {
        if (**at == '|') {
            (*at)++;
            all = (Piece){all.weight + OPERATOR_WEIGHT, all.may_be_empty || branch_may_be_empty};
            branch_may_be_empty = true;
        } else {
            Piece piece = weigh_repeats(at, weigh_atom(at, depth));
            all.weight += piece.weight;
            branch_may_be_empty &= piece.may_be_empty;
        }
    }
    return (Piece){all.weight, all.may_be_empty || branch_may_be_empty};
}

static void translate(Text *posix, const char *pattern) {
    text_add(posix, "");
    for (const char *at = pattern, *brackets_end = pattern; *at;) {
        size_t length = *at == '\\' && at[1] ? 2 : 1;
        bool in_brackets = at < brackets_end;
        if (!strncmp(at, "\\d", 2)) {
            text_add(posix, in_brackets ? "0-9" : "[0-9]");
        } else if (!in_brackets && !strncmp(at, "(?:", 3)) {
            text_add(posix, "(");
            length = 3;
        } else {
            text_add_bytes(posix, at, length);
            if (!in_brackets && *at == '[')
                brackets_end = after_brackets(at);
        }
        at += length;
    }
}

/* From the worst to the best. */
typedef enum Match { INVALID, NOWHERE, SOMEWHERE, ALL_OF_IT } Match;

/* POSIX finds the longest of the leftmost matches. */
static Match match_alternative(const char *posix, const char *text) {
    regex_t compiled;
    regmatch_t found;
    if (regcomp(&compiled, posix, REG_EXTENDED) != 0)
        return INVALID;
    bool is_found = regexec(&compiled, text, 1, &found, 0) == 0;
    regfree(&compiled);
    return !is_found ? NOWHERE : found.rm_so || text[found.rm_eo] ? SOMEWHERE : ALL_OF_IT;
}

/* The limits hold for each alternative by itself, so that a list of names may have any length. */
static Match match(const char *pattern, const char *text) {
    Text posix = {0};
    translate(&posix, pattern);
    Match best = posix.failed ? INVALID : NOWHERE;
    for (size_t start = 0; best != INVALID && start <= posix.length;) {
        const char *first = posix.bytes + start, *end = first;
        bool is_bounded = weigh_choice(&end, 0).weight < MAX_WEIGHT;
        start += (size_t)(end - first) + 1;
        posix.bytes[start - 1] = '\0';
        Match found = is_bounded ? match_alternative(first, text) : INVALID;
        best = found == INVALID || found > best ? found : best;
    }
    text_free(&posix);
    return best;
}

bool report_pattern_compile(regex_t *compiled, const char *pattern) {
    Text posix = {0};
    translate(&posix, pattern);
    bool is_done = !posix.failed && regcomp(compiled, posix.bytes, REG_EXTENDED | REG_NOSUB) == 0;
    text_free(&posix);
    return is_done;
}

bool report_pattern_is_valid(const char *pattern) {
    return match(pattern, "") != INVALID;
}

bool report_pattern_occurs(const char *pattern, const char *text) {
    return match(pattern, text) >= SOMEWHERE;
}

bool report_pattern_is_all_of(const char *pattern, const char *text) {
    return match(pattern, text) == ALL_OF_IT;
}

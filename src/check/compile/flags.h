/* Compilers' flags. nvcc itself says what its own mean for the preprocessor, so only those that get
 * in the way are known here. Use these only inside arena_try. */
#ifndef WARPSAN_CHECK_COMPILE_FLAGS_H
#define WARPSAN_CHECK_COMPILE_FLAGS_H

#include "base/error.h"
#include "check/compile/words.h"

/* Replaces @FILE and --options-file FILE by what is in them. */
bool flags_expand_files(Arena *arena, const char *folder, Words *flags, Error *error);

/* The value of -x, or NULL. */
const char *flags_language(Words flags);

/* Whether the last -rdc is true. */
bool flags_are_relocatable(Words flags);

/* nvcc's flags without those that choose a language or an output, and with one -arch. */
Words flags_without_output(Arena *arena, Words flags);

/* Those of gcc's or clang's flags that change what the source means, as nvcc takes them. */
Words flags_of_other_compiler(Arena *arena, Words flags);

/* The same of the preprocessor's command that `nvcc --dryrun` shows, as clang takes them. clang
 * puts more headers before a CUDA file than nvcc does, and -DN=4 would break those. So with
 * `macros`, the program's own macros are added there as directives, to be included afterwards. */
Words flags_for_clang(Arena *arena, Words preprocessor, const char **macros);

#endif

/* Names, paths and source lines are any bytes. These make them safe for a terminal and for JSON. */
#ifndef WARPSAN_REPORT_ESCAPE_H
#define WARPSAN_REPORT_ESCAPE_H

#include "base/text.h"

/* Appends `string` with each byte of a control character or of bad UTF-8 written as \xNN, and a tab
 * as a space. */
void report_add_printable(Text *text, const char *string);

/* As report_add_printable, but line breaks stay, and the last line gets one. */
void report_add_lines(Text *text, const char *lines);

/* As report_add_printable, without nvcc's own namespaces or a very long name's template arguments.
 */
void report_add_name(Text *text, const char *name);

/* A path below the current directory is given from there. The second adds that, made printable. */
const char *report_path_from_here(const char *path);
void report_add_path(Text *text, const char *path);

/* Appends `string` with each byte of bad UTF-8 replaced by U+FFFD. */
void report_add_utf8(Text *text, const char *string);

#endif

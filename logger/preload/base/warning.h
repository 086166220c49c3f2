/* The logger's only output: single lines on stderr. */
#pragma once

void warning_remember_stderr(void);

/* Prints "sgxperf: " and the parts as one line, or nothing if that could stop or kill the program.
 * It is safe in a signal handler. */
#define WARN(...) warning_print((const char *const[]){__VA_ARGS__, NULL})
void warning_print(const char *const *parts);

/* Describes what a failed system call returned. */
const char *warning_reason(long negative_errno);

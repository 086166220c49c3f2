#pragma once

/* No call of such a function, or by it, is inlined, cloned or made by a jump. */
#ifdef __clang__
#define KEPT __attribute__((noinline, disable_tail_calls))
#else
#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

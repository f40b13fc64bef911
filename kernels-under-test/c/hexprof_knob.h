// hexprof_knob.h: makes a planner's parameter settable from the environment. For C and C++. MIT licence.
//
// Put one line where the planner has chosen the parameter, before anything is derived from it:
//
//     m_chunk = HEXPROF_KNOB("mc", m_chunk);
//
// The value is that of GGML_HEXAGON_KNOB_MC if that is set, and else the planner's own. Give the knob the
// name that `hexprof tune` prints, and `hexprof tune --target` sets it for you.
//
// It writes a line on standard error, from which hexprof learns that the knob is there and what was used:
//
//     hexprof-knob GGML_HEXAGON_KNOB_MC used 128 planned 256
//
// Keep the planner's check that the plan fits in VTCM after this line: a knob can ask for too much.
#ifndef HEXPROF_KNOB_H
#define HEXPROF_KNOB_H

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define HEXPROF_KNOB(name, planned) hexprof_knob((name), (long long)(planned))

static inline long long hexprof_knob(const char *name, long long planned) {
    char variable[128];
    (void)snprintf(variable, sizeof variable, "GGML_HEXAGON_KNOB_%s", name);
    for (char *letter = variable; *letter; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    long long used = planned;
    const char *text = getenv(variable);
    if (text && *text) {
        char *end = NULL;
        used = strtoll(text, &end, 10);
        if (*end) {
            // To go on with another value would measure the wrong thing.
            (void)fprintf(stderr, "hexprof-knob: %s must be a whole number, not `%s`\n", variable, text);
            exit(EXIT_FAILURE);
        }
    }
    (void)fprintf(stderr, "hexprof-knob %s used %lld planned %lld\n", variable, used, planned);
    return used;
}

#endif

/* A route of scripted targets on a fake clock, which writes down what each request does. */
#ifndef SPILLWAY_TESTS_STAGE_H
#define SPILLWAY_TESTS_STAGE_H

#include "base/buffer.h"
#include "unit/check.h"

#define STAGE_TARGETS 8

static struct {
    spw_policy policy;
    spw_target targets[STAGE_TARGETS];
    spw_link links[SPW_MAX_TARGETS];
    spw_callers callers;
    spw_route route;
    spw_reason gives[STAGE_TARGETS][2]; /* by key */
    int64_t states_ms[STAGE_TARGETS];
    int64_t now_ms;
    uint64_t client, session, body;
} stage;

static inline void gives(char target, spw_reason reason) {
    stage.gives[target - 'a'][0] = stage.gives[target - 'a'][1] = reason;
}
#define GIVES(target, reason) gives(target, SPW_REASON_##reason)

/* `chain` has a letter for each link. Every target works until it is told otherwise. */
static inline void set_stage(const char *chain) {
    memset(&stage, 0, sizeof stage);
    spw_policy_defaults(&stage.policy);
    for (int i = 0; i < STAGE_TARGETS; i++) spw_target_init(&stage.targets[i], 1);
    for (size_t i = 0; chain[i]; i++) stage.links[i].target = &stage.targets[chain[i] - 'a'];
    stage.route = (spw_route){&stage.policy, stage.links, (int)strlen(chain), &stage.callers};
}

static inline uint64_t staged_body(void *context) {
    (void)context;
    return stage.body;
}

static inline void begin(spw_walk *walk) {
    spw_request request = {stage.client, stage.session, .fingerprint = staged_body};
    assert_int_equal(spw_walk_begin(walk, &stage.route, &request, stage.now_ms), 0);
}

/* Begins a walk, and returns the link of its first attempt, which stays in flight. */
static inline int launch(spw_walk *walk) {
    begin(walk);
    spw_move move = spw_walk_next(walk, stage.now_ms);
    assert_int_equal(move.kind, SPW_MOVE_SEND);
    return move.link;
}

/* One whole request, as "TIME TARGET=REASON" for each attempt and "TIME CAUSE" for a failure. */
static inline const char *request(void) {
    static char trace[1024];
    static const char *const causes[] = {"exhausted", "tripped", "rejected", "unfit"};
    int used = 0;
    spw_walk walk;
    for (begin(&walk);;) {
        spw_move move = spw_walk_next(&walk, stage.now_ms);
        if (move.kind == SPW_MOVE_WAIT) {
            stage.now_ms += move.wait_ms;
            continue;
        }
        if (move.kind == SPW_MOVE_FAIL) stage.now_ms += spw_walk_fail(&walk, stage.now_ms);
        used += sprintf(trace + used, "%s%d ", used ? ", " : "", (int)stage.now_ms);
        if (move.kind == SPW_MOVE_FAIL) {
            sprintf(trace + used, "%s", causes[move.cause - SPW_CHAIN_EXHAUSTED]);
            return trace;
        }
        int target = (int)(stage.links[move.link].target - stage.targets);
        spw_reason reason = stage.gives[target][move.key];
        used += sprintf(trace + used, "%c%s=%s", 'a' + target, move.key ? "2" : "",
                        spw_reason_name(reason));
        spw_walk_report(&walk, reason, stage.states_ms[target], stage.now_ms);
        if (reason == SPW_REASON_OK) return trace;
    }
}

#define EXPECT(trace) assert_string_equal(request(), trace)
#define EXPECT_AT(at_ms, trace)                                                                    \
    do {                                                                                           \
        stage.now_ms = (at_ms);                                                                    \
        EXPECT(trace);                                                                             \
    } while (0)

#endif

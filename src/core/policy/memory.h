/* The callers who failed lately, and short notes on conversations and targets. */
#ifndef SPILLWAY_CORE_POLICY_MEMORY_H
#define SPILLWAY_CORE_POLICY_MEMORY_H

#include <spillway/turn.h>

#define SPW_MEMORY_CALLERS 2048
#define SPW_MEMORY_CLIENTS 512
#define SPW_NOTE_SETS 512
#define SPW_NOTE_WAYS 4

typedef enum {
    SPW_NOTE_PACED,     /* a client's next request waits for the note's end */
    SPW_NOTE_ABANDONED, /* a client left these bytes unanswered */
    SPW_NOTE_FAILING,   /* a caller has met an outage; the value is since when */
    SPW_NOTE_REJECTED,  /* a target rejected a request of this caller */
    SPW_NOTE_LET_DOWN,  /* a target went silent on this caller, or broke off its answer */
    SPW_NOTE_GAVE_UP,   /* the caller left a silent target; the value is after how long */
    SPW_NOTE_BREAKS,    /* a target is benched for an answer that broke off */
    SPW_NOTE_IN_VAIN,   /* a repair did not get this caller an answer from a target */
    SPW_NOTE_NEXT_KEY,  /* the value is where a target's next change of key starts to look */
} spw_note_kind;

typedef struct {
    uint64_t key; /* of its kind and whom it concerns */
    const spw_target *target;
    int64_t until_ms, value;
} spw_note;

struct spw_memory {
    /* A note is a hint, so a full set may lose the one that would end first. */
    spw_note notes[SPW_NOTE_SETS][SPW_NOTE_WAYS];
    spw_turn *queue; /* those that wait at a gate, the earliest first */
    uint64_t turns_begun;
    int caller_count, client_count;
    bool crowded;
    spw_caller crowd;
    /* Only the first so many of these are ever touched. */
    spw_caller clients[SPW_MEMORY_CLIENTS];
    spw_caller callers[SPW_MEMORY_CALLERS];
};

/* What a note is about. `target` may be NULL. */
typedef struct {
    spw_note_kind kind;
    uint64_t who, what;
    const spw_target *target;
} spw_topic;

/* With a NULL `memory`, nothing is kept and nothing is found. */
const spw_note *spw_note_find(const spw_memory *memory, spw_topic topic, int64_t now_ms);
void spw_note_put(spw_memory *memory, spw_topic topic, int64_t until_ms, int64_t value);
void spw_note_drop(spw_memory *memory, spw_topic topic);

#endif

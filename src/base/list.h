/* An intrusive, circular, doubly linked list. A node that is in no list points to itself. */
#ifndef SPILLWAY_BASE_LIST_H
#define SPILLWAY_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct list {
    struct list *prev, *next;
};

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline void list_init(struct list *node) { node->prev = node->next = node; }
static inline bool list_empty(const struct list *head) { return head->next == head; }

static inline void list_remove(struct list *node) {
    node->prev->next = node->next;
    node->next->prev = node->prev;
    list_init(node);
}

/* Takes `node` out of any list that it is in first. */
static inline void list_append(struct list *head, struct list *node) {
    list_remove(node);
    node->prev = head->prev;
    node->next = head;
    head->prev->next = node;
    head->prev = node;
}

#endif

/* Gives each thread a lane, and records threads' creation, names and ends. */
#pragma once

#include "lane.h"

#include <pthread.h>

extern PER_THREAD struct lane *thread_lane;

static inline uintptr_t thread_pointer(void)
{
    uintptr_t self;
    __asm__("mov %%fs:0x10, %0" : "=r"(self)); /* pthread_self(), without the call */
    return self;
}

/* Returns NULL if it has none. The owner is checked because a fork wipes the lanes. */
static inline struct lane *thread_own_lane(void)
{
    struct lane *lane = thread_lane;
    return lane && lane->owner == thread_pointer() ? lane : NULL;
}

void threads_start(void);

/* Starts a thread through libc's `create`, and records who did so and when. */
int thread_create(__typeof__(&pthread_create) create, pthread_t *thread,
                  const pthread_attr_t *attributes, void *(*routine)(void *), void *argument);

/* Makes a free lane this thread's. Returns NULL if there is none. */
struct lane *thread_take_lane(void);

/* Gives the thread a further lane, for the calls of another stack. Returns NULL if there is none.
 */
struct lane *thread_add_lane(struct lane *current);

#define FOR_LANES_OF_THREAD(each, current)                                                         \
    for (struct lane * (each) = (current); (each);                                                 \
         (each) = (each)->sibling == (current) ? NULL : (each)->sibling)

/* For a thread that began before the recording, the stack's size is a guess. */
bool thread_stack_holds(uintptr_t address);

/* Says in the stream that its records are this thread's, if it does not say so yet. */
bool thread_write_identity(struct lane *lane);

/* Records a rare fact as this thread's, or counts it as lost. */
void thread_record_fact(struct record record);

/* The same for an event that lies outside the thread's calls, and may be dropped as they are. */
void thread_record_alone(struct record record, const void *payload, uint32_t size_bytes);

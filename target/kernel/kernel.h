/* SPDX-License-Identifier: Apache-2.0 */
/* A small preemptive kernel for the reference SoC. It has no hooks for Bystander.
 *
 * The ready task of the highest priority runs; among equals, the one that has been ready longest.
 * Unless it says otherwise, a function is for tasks only, and costs a pass over all tasks with
 * interrupts off. The caller supplies all storage. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A mutex's owner takes the priority of its most urgent waiter. */
#ifndef KERNEL_INHERITANCE
#define KERNEL_INHERITANCE 1
#endif

/* Messages are copied with interrupts on. */
#ifndef KERNEL_PREEMPTIBLE
#define KERNEL_PREEMPTIBLE 1
#endif

typedef enum {
    KERNEL_ENDED,
    KERNEL_READY,
    KERNEL_LOCKING,
    KERNEL_SLEEPING,
    KERNEL_AWAITING_SIGNAL,
    KERNEL_AWAITING_MAILBOX,
} kernel_state;

typedef struct kernel_task {
    void *stack_pointer;               /* First, for the assembly. */
    struct kernel_task *volatile self; /* Tells a task from other memory, in a debugger too. */
    struct kernel_task *next;
    const char *name;
    volatile kernel_state state;
    unsigned base_priority, priority;
    uint32_t ticket; /* Its place in the queue of equals. */
    uint32_t signals, awaited_signals;
    void *awaited; /* A mutex or a mailbox. */
    uint64_t wake_time;
} kernel_task;

/* All zeros is unlocked. */
typedef struct {
    kernel_task *owner;
} kernel_mutex;

/* Holds one message. Set `bytes` and `room_bytes`, and leave the rest zero. */
typedef struct {
    void *bytes;
    size_t room_bytes, size_bytes;
    enum {
        KERNEL_EMPTY,
        KERNEL_COPYING,
        KERNEL_FULL
    } state;
} kernel_mailbox;

/* Enough for the kernel and its interrupts; a task's own needs come on top. */
#define KERNEL_STACK_BYTES 512

/* Makes the caller the first task. Call it once, before all else. Priority 0 is the idle task's. */
void kernel_start(kernel_task *task, const char *name, unsigned priority);

/* The task ends when `entry` returns, and its storage may then be used for another. */
void kernel_create(kernel_task *task, const char *name, unsigned priority, void (*entry)(void *),
                   void *argument, void *stack, size_t stack_bytes);

/* Goes behind the other ready tasks of its priority. */
void kernel_yield(void);

/* `time` is by soc_time. A periodic task adds its period to the last one, and never drifts. */
void kernel_sleep_until(uint64_t time);

/* Sets signal bits. The second form is for interrupts, and the switch follows their return. */
void kernel_signal(kernel_task *task, uint32_t signals);
void kernel_signal_from_interrupt(kernel_task *task, uint32_t signals);

/* Waits for any of these bits. Clears and returns those that are set. */
uint32_t kernel_wait(uint32_t signals);

/* Not recursive. Unlocking hands the mutex to its most urgent waiter. */
void kernel_lock(kernel_mutex *mutex);
void kernel_unlock(kernel_mutex *mutex);

/* Each waits for the mailbox, copies as much as fits at about ten cycles a byte, and returns how
 * much that was. */
size_t kernel_send(kernel_mailbox *mailbox, const void *bytes, size_t size_bytes);
size_t kernel_receive(kernel_mailbox *mailbox, void *bytes, size_t room_bytes);

/* SPDX-License-Identifier: Apache-2.0 */
/* A small preemptive kernel. Every switch happens in a trap: see switch.S. */
#include "kernel.h"

#include <soc.h>
#include <stdbool.h>

/* The frame that switch.S keeps: word N is register xN, but for these. */
enum {
    FRAME_PC = 0,
    FRAME_RA = 1,
    FRAME_STATUS = 2,
    FRAME_A0 = 10,
    FRAME_WORDS = 32
};

#define STACK_ALIGNMENT 16
#define STATUS_AT_START 0x1880 /* mret stays in machine mode, and turns interrupts on. */
#define CAUSE_ECALL 11
#define ECALL_BYTES 4

kernel_task *volatile kernel_current;

static kernel_task *tasks;
static uint32_t last_ticket;

/* switch.S calls these three, and then resumes kernel_current. */
void kernel_on_timer(void);
void kernel_on_software(void);
void kernel_on_exception(uint32_t *frame);

static inline void interrupts_off(void)
{
    SOC_CSR_CLEAR(mstatus, SOC_MSTATUS_MIE);
}

static inline void interrupts_on(void)
{
    SOC_CSR_SET(mstatus, SOC_MSTATUS_MIE);
}

/* Interrupts are off before and after. */
static inline void reschedule(void)
{
    __asm__ volatile("ecall" : : : "memory");
}

static bool goes_before(const kernel_task *a, const kernel_task *b)
{
    return b == NULL || a->priority > b->priority ||
           (a->priority == b->priority && (int32_t)(a->ticket - b->ticket) < 0);
}

static void choose(void)
{
    kernel_task *best = NULL;
    for (kernel_task *t = tasks; t != NULL; t = t->next)
        if (t->state == KERNEL_READY && goes_before(t, best))
            best = t;
    kernel_current = best;
}

static void make_ready(kernel_task *task)
{
    task->ticket = ++last_ticket;
    task->state = KERNEL_READY;
}

static void wait_as(kernel_state state)
{
    kernel_current->ticket = ++last_ticket;
    kernel_current->state = state;
    reschedule();
}

static void give_way_to(const kernel_task *task)
{
    if (task->state == KERNEL_READY && task->priority > kernel_current->priority)
        reschedule();
}

static void enlist(kernel_task *task, const char *name, unsigned priority)
{
    task->self = task;
    task->name = name;
    task->base_priority = task->priority = priority;
    task->signals = 0;
    interrupts_off();
    task->next = tasks;
    tasks = task;
    make_ready(task);
}

static void end_task(void)
{
    interrupts_off();
    kernel_task **link = &tasks;
    while (*link != kernel_current)
        link = &(*link)->next;
    *link = kernel_current->next;
    wait_as(KERNEL_ENDED);
}

void kernel_create(kernel_task *task, const char *name, unsigned priority, void (*entry)(void *),
                   void *argument, void *stack, size_t stack_bytes)
{
    char *top = (char *)stack + stack_bytes;
    uint32_t *frame = (uint32_t *)(top - (uintptr_t)top % STACK_ALIGNMENT) - FRAME_WORDS;
    frame[FRAME_PC] = (uintptr_t)entry;
    frame[FRAME_RA] = (uintptr_t)end_task;
    frame[FRAME_STATUS] = STATUS_AT_START;
    frame[FRAME_A0] = (uintptr_t)argument;
    task->stack_pointer = frame;
    enlist(task, name, priority);
    give_way_to(task);
    interrupts_on();
}

static void idle(void *unused)
{
    (void)unused;
    for (;;)
        __asm__ volatile("wfi");
}

void kernel_start(kernel_task *task, const char *name, unsigned priority)
{
    static kernel_task idle_task;
    static char idle_stack[KERNEL_STACK_BYTES];
    enlist(task, name, priority);
    kernel_current = task;
    soc_set_timer(UINT64_MAX);
    SOC_CSR_SET(mie, SOC_MIE_TIMER | SOC_MIE_SOFTWARE);
    kernel_create(&idle_task, "idle", 0, idle, NULL, idle_stack, sizeof idle_stack);
}

void kernel_yield(void)
{
    interrupts_off();
    wait_as(KERNEL_READY);
    interrupts_on();
}

static uint64_t next_wake_time = UINT64_MAX;

void kernel_sleep_until(uint64_t time)
{
    interrupts_off();
    kernel_current->wake_time = time;
    next_wake_time = time < next_wake_time ? time : next_wake_time;
    soc_set_timer(next_wake_time);
    wait_as(KERNEL_SLEEPING);
    interrupts_on();
}

void kernel_on_timer(void)
{
    uint64_t now = soc_time();
    next_wake_time = UINT64_MAX;
    for (kernel_task *t = tasks; t != NULL; t = t->next) {
        if (t->state != KERNEL_SLEEPING)
            continue;
        if (t->wake_time <= now)
            make_ready(t);
        else if (t->wake_time < next_wake_time)
            next_wake_time = t->wake_time;
    }
    soc_set_timer(next_wake_time);
    choose();
}

void kernel_on_software(void)
{
    SOC_REG(SOC_MSIP) = 0;
    choose();
}

void kernel_on_exception(uint32_t *frame)
{
    if (SOC_CSR_READ(mcause) != CAUSE_ECALL) {
        soc_decline_trap();
        return;
    }
    frame[FRAME_PC] += ECALL_BYTES;
    choose();
}

static void post(kernel_task *task, uint32_t signals)
{
    task->signals |= signals;
    if (task->state == KERNEL_AWAITING_SIGNAL && (task->signals & task->awaited_signals) != 0)
        make_ready(task);
}

void kernel_signal(kernel_task *task, uint32_t signals)
{
    interrupts_off();
    post(task, signals);
    give_way_to(task);
    interrupts_on();
}

void kernel_signal_from_interrupt(kernel_task *task, uint32_t signals)
{
    post(task, signals);
    SOC_REG(SOC_MSIP) = 1;
}

uint32_t kernel_wait(uint32_t signals)
{
    interrupts_off();
    kernel_task *self = kernel_current;
    self->awaited_signals = signals;
    if ((self->signals & signals) == 0)
        wait_as(KERNEL_AWAITING_SIGNAL);
    signals &= self->signals;
    self->signals &= ~signals;
    interrupts_on();
    return signals;
}

static kernel_task *blocker_of(const kernel_task *task)
{
    return task->state == KERNEL_LOCKING ? ((kernel_mutex *)task->awaited)->owner : NULL;
}

void kernel_lock(kernel_mutex *mutex)
{
    interrupts_off();
    kernel_task *self = kernel_current;
    if (mutex->owner == NULL) {
        mutex->owner = self;
    } else {
        for (kernel_task *t = mutex->owner;
             KERNEL_INHERITANCE && t != NULL && t->priority < self->priority; t = blocker_of(t))
            t->priority = self->priority;
        self->awaited = mutex;
        wait_as(KERNEL_LOCKING);
    }
    interrupts_on();
}

void kernel_unlock(kernel_mutex *mutex)
{
    interrupts_off();
    kernel_task *self = kernel_current;
    kernel_task *heir = NULL;
    self->priority = self->base_priority;
    for (kernel_task *t = tasks; t != NULL; t = t->next) {
        if (blocker_of(t) != self)
            continue;
        if (t->awaited == mutex && goes_before(t, heir))
            heir = t;
        else if (KERNEL_INHERITANCE && t->awaited != mutex && t->priority > self->priority)
            self->priority = t->priority;
    }
    mutex->owner = heir;
    if (heir != NULL) {
        make_ready(heir);
        reschedule();
    }
    interrupts_on();
}

/* Waits until the mailbox is in this state, and takes it. Interrupts stay off. */
static void take_mailbox(kernel_mailbox *mailbox, unsigned state)
{
    interrupts_off();
    kernel_current->awaited = mailbox;
    while (mailbox->state != state)
        wait_as(KERNEL_AWAITING_MAILBOX);
    mailbox->state = KERNEL_COPYING;
}

static void copy_and_leave(kernel_mailbox *mailbox, unsigned state, volatile char *to,
                           const char *from, size_t size_bytes)
{
    if (KERNEL_PREEMPTIBLE)
        interrupts_on();
    for (size_t i = 0; i < size_bytes; i++)
        to[i] = from[i];
    interrupts_off();
    mailbox->state = state;
    kernel_task *best = kernel_current;
    for (kernel_task *t = tasks; t != NULL; t = t->next) {
        if (t->state == KERNEL_AWAITING_MAILBOX && t->awaited == mailbox) {
            make_ready(t);
            best = goes_before(t, best) ? t : best;
        }
    }
    give_way_to(best);
    interrupts_on();
}

size_t kernel_send(kernel_mailbox *mailbox, const void *bytes, size_t size_bytes)
{
    size_bytes = size_bytes < mailbox->room_bytes ? size_bytes : mailbox->room_bytes;
    take_mailbox(mailbox, KERNEL_EMPTY);
    mailbox->size_bytes = size_bytes;
    copy_and_leave(mailbox, KERNEL_FULL, mailbox->bytes, bytes, size_bytes);
    return size_bytes;
}

size_t kernel_receive(kernel_mailbox *mailbox, void *bytes, size_t room_bytes)
{
    take_mailbox(mailbox, KERNEL_FULL);
    size_t size_bytes = mailbox->size_bytes < room_bytes ? mailbox->size_bytes : room_bytes;
    copy_and_leave(mailbox, KERNEL_EMPTY, bytes, mailbox->bytes, size_bytes);
    return size_bytes;
}

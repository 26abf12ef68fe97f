/* SPDX-License-Identifier: Apache-2.0 */
/* Does numbered pieces of work on several threads, in flat memory. */
#include "host/suite/jobs.h"

typedef struct {
    jobs_work *work;
    void *context;
    GDestroyNotify free_kept;
    GCancellable *cancel;
    GMutex lock;
    uint64_t next;
    uint64_t end; /* The count, or else the lowest piece that failed. */
    GError *failure;
} queue;

static bool take(queue *q, uint64_t *number)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&q->lock);
    *number = q->next++;
    return *number < q->end && !g_cancellable_is_cancelled(q->cancel);
}

static gpointer serve(gpointer data)
{
    queue *q = data;
    void *kept = NULL;
    for (uint64_t number; take(q, &number);) {
        g_autoptr(GError) fault = NULL;
        if (q->work(q->context, number, &kept, &fault))
            continue;
        g_mutex_lock(&q->lock);
        if (number < q->end) {
            q->end = number;
            g_clear_error(&q->failure);
            q->failure = g_steal_pointer(&fault);
        }
        g_mutex_unlock(&q->lock);
    }
    if (kept)
        q->free_kept(kept);
    return NULL;
}

bool jobs_run(unsigned threads, uint64_t count, jobs_work *work, void *context,
              GDestroyNotify free_kept, GCancellable *cancel, GError **error)
{
    queue q = {
        .work = work, .context = context, .free_kept = free_kept, .cancel = cancel, .end = count};
    g_mutex_init(&q.lock);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (uint64_t i = 1; i < MIN(threads, count); i++)
        g_ptr_array_add(others, g_thread_new("job", serve, &q));
    serve(&q);
    for (size_t i = 0; i < others->len; i++)
        g_thread_join(others->pdata[i]);
    g_mutex_clear(&q.lock);

    g_autoptr(GError) failure = q.failure;
    if (g_cancellable_set_error_if_cancelled(cancel, error))
        return false;
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

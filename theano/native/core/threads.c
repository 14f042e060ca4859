/* The thread pool. Each thread starts on its own range of tasks, so that it meets the same data
 * in its cache from call to call, and then helps with the others' ranges. The caller never waits
 * for a worker that has not begun. */
#include "runtime.h"
#include "tuning.h"

#include <stdatomic.h>

typedef struct {
    _Alignas(64) _Atomic npy_intp next;
    npy_intp end;
} Range;

static struct {
    Lock in_use, sleep_lock;
    Wakeup wake;
    int started; /* workers are numbered from 1; the caller is thread 0 */
    Task task;
    void *context;
    int threads;
    _Alignas(64) _Atomic uint64_t job; /* odd while workers may join */
    _Alignas(64) atomic_int working, sleeping;
    Range ranges[MAX_THREADS];
} pool;

unsigned long fork_count;

static void relax(unsigned spins)
{
    /* Yielding lets the awaited thread run when there are more threads than cores. */
    if (spins % 256 == 0)
        thread_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void work(int thread)
{
    for (int k = 0; k < pool.threads; k++) {
        Range *range = &pool.ranges[(thread + k) % pool.threads];
        for (npy_intp index; (index = atomic_fetch_add(&range->next, 1)) < range->end;)
            pool.task(pool.context, index, thread);
    }
}

static uint64_t await_change(uint64_t seen)
{
    double deadline = monotonic_seconds() + 1e-9 * SPIN_NANOSECONDS;
    for (unsigned spins = 1; pool.job == seen; spins++) {
        relax(spins);
        if (spins % 64 == 0 && monotonic_seconds() > deadline) {
            lock_take(&pool.sleep_lock);
            pool.sleeping++;
            while (pool.job == seen)
                wakeup_await(&pool.wake, &pool.sleep_lock);
            pool.sleeping--;
            lock_give(&pool.sleep_lock);
        }
    }
    return pool.job;
}

static void *worker(void *number)
{
    int thread = (int)(intptr_t)number;
    for (uint64_t job = 0;;) {
        job = await_change(job);
        if (job % 2 == 0)
            continue;
        pool.working++;
        if (pool.job == job && thread < pool.threads)
            work(thread);
        pool.working--;
    }
    return NULL;
}

/* If the system refuses a thread, the others take its range. */
static void start_workers(int count)
{
    while (pool.started < count && thread_start(worker, (void *)(intptr_t)(pool.started + 1)))
        pool.started++;
}

void pool_run(Task task, void *context, npy_intp count, int threads)
{
    threads = (int)smaller(threads, count);
    if (threads < 2 || !lock_try(&pool.in_use)) {
        for (npy_intp index = 0; index < count; index++)
            task(context, index, 0);
        return;
    }
    if (pool.started < threads - 1)
        start_workers(threads - 1);
    pool.task = task;
    pool.context = context;
    pool.threads = threads;
    for (int k = 0; k < threads; k++) {
        atomic_store_explicit(&pool.ranges[k].next, count * k / threads, memory_order_relaxed);
        pool.ranges[k].end = count * (k + 1) / threads;
    }
    pool.job++;
    if (pool.sleeping) {
        lock_take(&pool.sleep_lock);
        wakeup_all(&pool.wake);
        lock_give(&pool.sleep_lock);
    }
    work(0);
    pool.job++;
    for (unsigned spins = 1; pool.working; spins++)
        relax(spins);
    lock_give(&pool.in_use);
}

/* A forked child has none of its parent's threads. */
static void reset(void)
{
    memset(&pool, 0, sizeof pool);
    pool.in_use = (Lock)NEW_LOCK;
    pool.sleep_lock = (Lock)NEW_LOCK;
    pool.wake = (Wakeup)NEW_WAKEUP;
    fork_count++;
}

int pool_init(void)
{
    reset();
    if (on_fork(reset))
        return 0;
    PyErr_NoMemory();
    return -1;
}

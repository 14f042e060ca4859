/* The thread pool. Each thread starts on its own range of tasks, so that it meets the same data
 * in its cache from call to call, and then helps with the others' ranges. The caller never waits
 * for a worker that has not begun. */
#include "runtime.h"
#include "tuning.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

typedef struct {
    _Alignas(64) atomic_long next;
    long end;
} Range;

static struct {
    pthread_mutex_t in_use, sleep_lock;
    pthread_cond_t wake;
    int started; /* workers are numbered from 1; the caller is thread 0 */
    Task task;
    void *context;
    int threads;
    _Alignas(64) atomic_ulong job; /* odd while workers may join */
    _Alignas(64) atomic_int working, sleeping;
    Range ranges[MAX_THREADS];
} pool;

unsigned long fork_count;

static void relax(unsigned spins)
{
    /* Yielding lets the awaited thread run when there are more threads than cores. */
    if (spins % 256 == 0)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

static void work(int thread)
{
    for (int k = 0; k < pool.threads; k++) {
        Range *range = &pool.ranges[(thread + k) % pool.threads];
        for (long index; (index = atomic_fetch_add(&range->next, 1)) < range->end;)
            pool.task(pool.context, index, thread);
    }
}

static unsigned long await_change(unsigned long seen)
{
    int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
    for (unsigned spins = 1; pool.job == seen; spins++) {
        relax(spins);
        if (spins % 64 == 0 && nanoseconds() > deadline) {
            pthread_mutex_lock(&pool.sleep_lock);
            pool.sleeping++;
            while (pool.job == seen)
                pthread_cond_wait(&pool.wake, &pool.sleep_lock);
            pool.sleeping--;
            pthread_mutex_unlock(&pool.sleep_lock);
        }
    }
    return pool.job;
}

static void *worker(void *number)
{
    int thread = (int)(intptr_t)number;
    for (unsigned long job = 0;;) {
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
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t id; pool.started < count; pool.started++) {
        if (pthread_create(&id, NULL, worker, (void *)(intptr_t)(pool.started + 1)) != 0)
            break;
        pthread_detach(id);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pool_run(Task task, void *context, npy_intp count, int threads)
{
    threads = (int)smaller(threads, count);
    if (threads < 2 || pthread_mutex_trylock(&pool.in_use) != 0) {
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
        pthread_mutex_lock(&pool.sleep_lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.sleep_lock);
    }
    work(0);
    pool.job++;
    for (unsigned spins = 1; pool.working; spins++)
        relax(spins);
    pthread_mutex_unlock(&pool.in_use);
}

/* A forked child has none of its parent's threads. */
static void reset(void)
{
    memset(&pool, 0, sizeof pool);
    pthread_mutex_init(&pool.in_use, NULL);
    pthread_mutex_init(&pool.sleep_lock, NULL);
    pthread_cond_init(&pool.wake, NULL);
    fork_count++;
}

int pool_init(void)
{
    reset();
    if (pthread_atfork(NULL, NULL, reset) == 0)
        return 0;
    PyErr_NoMemory();
    return -1;
}

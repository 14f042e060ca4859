/* The two implementations of core/system.h. */
#include "core/system.h"
#include "tuning.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>

/* Linux's default. That of Windows is the program's, and may be as small as 1 MiB. */
#define STACK_BYTES (8 << 20)

/* Unless these are imported by name, Zig links its own. Those of Windows are chosen for the
 * processor, and give the bits that generated code gets. */
extern char __imp_memcpy, __imp_memmove, __imp_memset, __imp_exp, __imp_log;
__attribute__((used)) static void *const imported[] = {&__imp_memcpy, &__imp_memmove, &__imp_memset,
                                                       &__imp_exp, &__imp_log};

void lock_take(Lock *lock) { AcquireSRWLockExclusive((SRWLOCK *)lock); }
int lock_try(Lock *lock) { return TryAcquireSRWLockExclusive((SRWLOCK *)lock) != 0; }
void lock_give(Lock *lock) { ReleaseSRWLockExclusive((SRWLOCK *)lock); }

void wakeup_await(Wakeup *wakeup, Lock *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)wakeup, (SRWLOCK *)lock, INFINITE, 0);
}

void wakeup_all(Wakeup *wakeup) { WakeAllConditionVariable((CONDITION_VARIABLE *)wakeup); }

int thread_start(void *(*body)(void *), void *argument)
{
    /* The two types of function differ only in the result, and `body` never returns. */
    HANDLE thread = CreateThread(NULL, STACK_BYTES, (LPTHREAD_START_ROUTINE)(void *)body, argument,
                                 STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread && CloseHandle(thread);
}

void thread_yield(void) { SwitchToThread(); }
int on_fork(void (*repair)(void)) { return 1; }

double monotonic_seconds(void)
{
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart / per_second.QuadPart;
}

void *pages_reserve(size_t size) { return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS); }

int pages_commit(void *start, size_t size)
{
    return VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE) != NULL;
}

void pages_release(void *start, size_t size) { VirtualFree(start, size, MEM_DECOMMIT); }
void ask_for_huge_pages(void *block, size_t size) {} /* they need a privilege that few users have */

void *aligned_take(size_t alignment, size_t size) { return _aligned_malloc(size, alignment); }
void aligned_give(void *block) { _aligned_free(block); }

#else

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

void lock_take(Lock *lock) { pthread_mutex_lock(lock); }
int lock_try(Lock *lock) { return pthread_mutex_trylock(lock) == 0; }
void lock_give(Lock *lock) { pthread_mutex_unlock(lock); }
void wakeup_await(Wakeup *wakeup, Lock *lock) { pthread_cond_wait(wakeup, lock); }
void wakeup_all(Wakeup *wakeup) { pthread_cond_broadcast(wakeup); }

int thread_start(void *(*body)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int has_started = pthread_create(&thread, NULL, body, argument) == 0;
    if (has_started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

void thread_yield(void) { sched_yield(); }
int on_fork(void (*repair)(void)) { return pthread_atfork(NULL, NULL, repair) == 0; }

double monotonic_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

void *pages_reserve(size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

int pages_commit(void *start, size_t size) { return 1; }
void pages_release(void *start, size_t size) { madvise(start, size, MADV_DONTNEED); }

void ask_for_huge_pages(void *block, size_t size)
{
#ifdef MADV_HUGEPAGE
    uintptr_t from = ((uintptr_t)block + HUGE_PAGE - 1) / HUGE_PAGE;
    uintptr_t to = ((uintptr_t)block + size) / HUGE_PAGE;
    if (from < to)
        madvise((void *)(from * HUGE_PAGE), (to - from) * HUGE_PAGE, MADV_HUGEPAGE);
#endif
}

void *aligned_take(size_t alignment, size_t size)
{
    void *block;
    return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

void aligned_give(void *block) { free(block); }

#endif

/* All that the runtime asks of the operating system, be that POSIX or Windows. */
#ifndef THEANO_SYSTEM_H
#define THEANO_SYSTEM_H

#include <stddef.h>

#ifdef _WIN32
/* An SRWLOCK and a CONDITION_VARIABLE, without the many macros of windows.h. */
typedef struct { void *state; } Lock;
typedef struct { void *state; } Wakeup;
#define NEW_LOCK {NULL}
#define NEW_WAKEUP {NULL}
#else
#include <pthread.h>
typedef pthread_mutex_t Lock;
typedef pthread_cond_t Wakeup;
#define NEW_LOCK PTHREAD_MUTEX_INITIALIZER
#define NEW_WAKEUP PTHREAD_COND_INITIALIZER
#endif

void lock_take(Lock *lock);
/* Returns whether it took the lock. */
int lock_try(Lock *lock);
void lock_give(Lock *lock);
/* Gives up `lock` while it sleeps. It may wake for no reason. */
void wakeup_await(Wakeup *wakeup, Lock *lock);
void wakeup_all(Wakeup *wakeup);

/* Starts a thread that hears no signals and never ends. Returns whether it could. */
int thread_start(void *(*body)(void *), void *argument);
void thread_yield(void);
/* Has `repair` run in every forked child. Returns whether it could. */
int on_fork(void (*repair)(void));

double monotonic_seconds(void);

/* Returns addresses that take no memory yet, or NULL. */
void *pages_reserve(size_t size);
/* Makes reserved pages usable. Returns whether there was memory for them. */
int pages_commit(void *start, size_t size);
/* Returns their memory to the system. They stay reserved. */
void pages_release(void *start, size_t size);
void ask_for_huge_pages(void *block, size_t size);

/* As malloc and free. `alignment` is a power of two. */
void *aligned_take(size_t alignment, size_t size);
void aligned_give(void *block);

#endif

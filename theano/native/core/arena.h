/* The arena in which large blocks of memory are placed. Call these under the GIL. */
#ifndef THEANO_ARENA_H
#define THEANO_ARENA_H

#include <stddef.h>

/* Returns a block and sets its `region`, or returns NULL. Sizes are multiples of a cache line. */
void *arena_take(size_t size, int *region);
void arena_give(void *block, size_t size, int region);

#endif

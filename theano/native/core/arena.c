/* Memory fresh from the system costs a page fault for every page, which is more than most loops
 * spend on computing, and malloc's heap grows from call to call as small objects split its gaps.
 *
 * So large blocks have regions to themselves. Each takes the first gap that holds it, and gaps that
 * meet become one: a call that repeats finds the same places again. Past MAX_IDLE_BYTES, the pages of
 * the last gaps go back to the system. */
#include "core/arena.h"
#include "runtime.h"
#include "tuning.h"

#include <stdlib.h>

#define MAX_REGIONS 32 /* each is as large as all before it */

typedef struct {
    char *start;
    char *is_resident; /* for each huge page */
} Region;

typedef struct {
    size_t from, to; /* in its region */
    int region;
} Gap;

static Region regions[MAX_REGIONS];
static int region_count;
static Gap *gaps; /* in order, and with room for one before each block, so that giving cannot fail */
static size_t gap_count, gap_room, block_count;
static size_t reserved_bytes, resident_bytes, taken_bytes;

static int add_region(size_t least)
{
    size_t size = round_up(larger(larger(least, reserved_bytes), ARENA_FIRST_BYTES), HUGE_PAGE);
    char *is_resident = region_count < MAX_REGIONS ? calloc(size / HUGE_PAGE, 1) : NULL;
    char *start = is_resident ? pages_reserve(size + HUGE_PAGE) : NULL;
    if (!start) {
        free(is_resident);
        return 0;
    }
    start = (char *)round_up((npy_intp)start, HUGE_PAGE);
    ask_for_huge_pages(start, size);
    regions[region_count] = (Region){start, is_resident};
    gaps[gap_count++] = (Gap){0, size, region_count++};
    reserved_bytes += size;
    return 1;
}

static void remove_gap(size_t i) { memmove(gaps + i, gaps + i + 1, (--gap_count - i) * sizeof *gaps); }

void *arena_take(size_t size, int *region)
{
    if (gap_room <= block_count + MAX_REGIONS) {
        size_t room = 2 * (block_count + MAX_REGIONS);
        Gap *more = realloc(gaps, room * sizeof *gaps);
        if (!more)
            return NULL;
        gaps = more, gap_room = room;
    }
    size_t i = 0;
    while (i < gap_count && gaps[i].to - gaps[i].from < size)
        i++;
    if (i == gap_count && !add_region(size))
        return NULL;
    const Region *home = regions + gaps[i].region;
    size_t from = gaps[i].from;
    for (size_t page = from / HUGE_PAGE; page * HUGE_PAGE < from + size; page++)
        if (!home->is_resident[page]) {
            if (!pages_commit(home->start + page * HUGE_PAGE, HUGE_PAGE))
                return NULL;
            home->is_resident[page] = 1;
            resident_bytes += HUGE_PAGE;
        }
    if ((gaps[i].from += size) == gaps[i].to)
        remove_gap(i);
    *region = (int)(home - regions);
    block_count++, taken_bytes += size;
    return home->start + from;
}

static int holds_too_much(void) { return resident_bytes - taken_bytes > MAX_IDLE_BYTES; }

static void release_pages(void)
{
    for (size_t i = gap_count; i-- > 0 && holds_too_much();) {
        const Region *home = regions + gaps[i].region;
        size_t first = ceil_div(gaps[i].from, HUGE_PAGE);
        for (size_t page = gaps[i].to / HUGE_PAGE; page-- > first && holds_too_much();)
            if (home->is_resident[page]) {
                pages_release(home->start + page * HUGE_PAGE, HUGE_PAGE);
                home->is_resident[page] = 0;
                resident_bytes -= HUGE_PAGE;
            }
    }
}

void arena_give(void *block, size_t size, int region)
{
    size_t from = (char *)block - regions[region].start, i = 0;
    for (size_t end = gap_count; i < end;) {
        const Gap *middle = gaps + (i + end) / 2;
        if (middle->region < region || (middle->region == region && middle->from < from))
            i = middle - gaps + 1;
        else
            end = middle - gaps;
    }
    memmove(gaps + i + 1, gaps + i, (gap_count++ - i) * sizeof *gaps);
    gaps[i] = (Gap){from, from + size, region};
    for (size_t next = smaller(i + 1, gap_count - 1); next >= i && next > 0; next--)
        if (gaps[next - 1].region == gaps[next].region && gaps[next - 1].to == gaps[next].from) {
            gaps[next - 1].to = gaps[next].to;
            remove_gap(next);
        }
    block_count--, taken_bytes -= size;
    release_pages();
}

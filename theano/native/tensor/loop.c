/* The driver of generated kernels. It checks shapes, allocates, merges axes, splits the work and
 * copies strided inputs into tiles, so that a kernel only ever walks rows of contiguous items. */
#include "core/params.h"
#include "tuning.h"

#include <stdatomic.h>

/* Operand k has its first item at data[k], and its rows are step[k] bytes apart. */
typedef int (*Kernel)(char *const *data, const npy_intp *step, npy_intp rows, npy_intp n,
                      char *scratch);
/* Combines `blocks` runs of `count` accumulators in the first, and converts that into `to`, if given. */
typedef int (*Finish)(int output, char *to, char *from, npy_intp count, npy_intp blocks);

#define IDENTITY_BYTES 16

PARAMS(LoopParams,
       ADDRESS(kernel) ADDRESS(finish) INTEGER_IN(depth, 0, MAX_DIMS)
       OBJECT(short_rows)              /* None, or a ShortRows of codegen/short_rows.py */
       FLAG(folds)                     /* some step is a reduction */
       FLAG(whole_rows)                /* the kernel passes over a row several times */
       INTEGER(row_scratch)            /* the bytes it needs for that, per item of the row */
       FLAG(uses_python)               /* it holds users' code */
       INTEGER(weight)                 /* an item takes as long as so many of the cheapest loop */
       INTEGER(must_not_be_empty)      /* a bit for each axis of a reduction without an identity */
       /* For each operand and each axis of the loop, the operand's axis or -1. */
       INTEGERS_IN(axes, (thunk->nin + thunk->nout) * p->depth, -1, MAX_DIMS - 1)
       /* For each output, about its accumulator: the size of an item, or 0 if the output is not a
        * reduction; whether its dtype is not the output's; and the item from which it starts. */
       INTEGERS_IN(fold_sizes, thunk->nout, 0, IDENTITY_BYTES)
       INTEGERS_IN(fold_casts, thunk->nout, 0, 1)
       BYTES(fold_identities, thunk->nout * IDENTITY_BYTES))

/* One call. The strides follow it in memory. */
typedef struct {
    const LoopParams *params;
    Kernel kernel;
    Kernel short_kernel; /* the latest that short_rows has given, and what it was asked */
    npy_intp short_length, short_steps[MAX_OPERANDS], counted_rows, patience;
    const Slot *results;
    int count, outputs, ndim, split, threads, any_strided;
    /* So many rows run as one, or 0. Operands that are the same for all rows get a row that long,
     * with items of this size, from `group_offset` on in the thread's memory. */
    npy_intp group, group_offset, common_itemsize[MAX_OPERANDS];
    npy_intp dims[MAX_DIMS + 2], blocks, block_length, tile_rows, tile_columns, thread_bytes;
    char *data[MAX_OPERANDS], *thread_memory;
    npy_intp tile_itemsize[MAX_OPERANDS]; /* 0 unless the operand must be copied into tiles */
    npy_intp steps[MAX_OPERANDS];         /* from row to row, as the kernel sees them */
    npy_intp block_bytes[MAX_OPERANDS];   /* 0 unless each block has accumulators of its own */
    npy_intp *strides;                    /* [axis][operand] */
    atomic_int status;
} Loop;

static const int64_t *axes_of(const LoopParams *params, int k)
{
    return params->axes + k * params->depth;
}

static const LoopParams *params_of(const Thunk *thunk) { return thunk->params; }

static int find_lengths(Thunk *thunk, npy_intp *lengths)
{
    const LoopParams *params = thunk->params;
    for (int d = 0; d < params->depth; d++) {
        int first = -1;
        for (int k = 0; k < thunk->nin; k++) {
            int axis = (int)axes_of(params, k)[d];
            if (axis < 0)
                continue;
            npy_intp n = PyArray_DIM(thunk->in[k].array, axis);
            if (first < 0) {
                first = k;
                lengths[d] = n;
            } else if (n != lengths[d]) {
                PyErr_Format(
                    PyExc_ValueError,
                    "Input dimension mis-match: input[%d].shape[%d] is %zd, but "
                    "input[%d].shape[%d] is %zd. %s",
                    first, (int)axes_of(params, first)[d], lengths[d], k, axis, n,
                    n == 1 || lengths[d] == 1
                        ? "An axis of length 1 is stretched only if its type is broadcastable: use "
                          "addbroadcast, a row or a col, or shared(value, broadcastable=...)."
                        : "Operands are aligned at their last axes: transpose one, or add an axis "
                          "with None.");
                return -1;
            }
        }
        if (lengths[d] == 0 && params->must_not_be_empty >> d & 1) {
            PyErr_SetString(PyExc_ValueError, "zero-size axis in a reduction with no identity");
            return -1;
        }
    }
    return 0;
}

static int allocate_outputs(Thunk *thunk, const npy_intp *lengths)
{
    const LoopParams *params = thunk->params;
    for (int k = 0; k < thunk->nout; k++) {
        const int64_t *axes = axes_of(params, thunk->nin + k);
        npy_intp dims[MAX_DIMS];
        for (int d = 0; d < thunk->out[k].layout.ndim; d++)
            dims[d] = 1;
        for (int d = 0; d < params->depth; d++)
            if (axes[d] >= 0)
                dims[axes[d]] = lengths[d];
        if (!thunk_allocate(thunk, k, dims))
            return -1;
    }
    return 0;
}

static npy_intp stride_of(Thunk *thunk, int k, int d)
{
    int axis = (int)axes_of(thunk->params, k)[d];
    if (axis < 0)
        return 0;
    PyArrayObject *array = thunk->in[k].array;
    npy_intp stride = PyArray_DIM(array, axis) == 1 ? PyArray_ITEMSIZE(array) : PyArray_STRIDE(array, axis);
    if (k >= thunk->nin && params_of(thunk)->fold_casts[k - thunk->nin])
        return stride / PyArray_ITEMSIZE(array) * params_of(thunk)->fold_sizes[k - thunk->nin];
    return stride;
}

/* Lays out the axes, merging neighbours that every operand walks as one. There are at least two
 * in the end, and the last is still the one that the kernel was written for. */
static void merge_axes(Thunk *thunk, Loop *loop, const npy_intp *lengths)
{
    int depth = (int)loop->params->depth, count = loop->count, ndim = 0;
    for (int d = 0; d < depth; d++) {
        int is_last = d == depth - 1, merges = ndim && !(is_last && loop->params->whole_rows);
        if (lengths[d] == 1 && !is_last)
            continue;
        npy_intp *strides = loop->strides + ndim * count;
        for (int k = 0; k < count; k++) {
            strides[k] = stride_of(thunk, k, d);
            merges = merges && strides[k - count] == strides[k] * lengths[d];
        }
        if (merges) {
            loop->dims[ndim - 1] *= lengths[d];
            memcpy(strides - count, strides, count * sizeof *strides);
        } else {
            loop->dims[ndim++] = lengths[d];
        }
    }
    for (; ndim < 2; ndim++) {
        loop->dims[1] = loop->dims[0];
        loop->dims[0] = 1;
        for (int k = 0; k < count; k++) {
            loop->strides[count + k] = ndim ? loop->strides[k] : 0;
            loop->strides[k] = 0;
        }
    }
    loop->ndim = ndim;
}

static int sums_over(Thunk *thunk, const Loop *loop, int output, int d)
{
    return params_of(thunk)->fold_sizes[output] &&
           !loop->strides[d * loop->count + thunk->nin + output];
}

/* Chooses the outermost axis that yields enough blocks, or else the one that yields most. */
static void choose_blocks(Thunk *thunk, Loop *loop, npy_intp work)
{
    const LoopParams *params = loop->params;
    npy_intp wanted = smaller(work / ceil_div(LOOP_BLOCK_ITEMS, params->weight), LOOP_MAX_BLOCKS);
    npy_intp best = 1, enough = smaller(wanted, LOOP_ENOUGH_BLOCKS);
    int last = loop->ndim - 1;
    loop->split = 0;
    for (int d = 0; d <= last - params->whole_rows && best < enough; d++) {
        npy_intp blocks =
            smaller(wanted, d == last ? loop->dims[d] / LOOP_SHORTEST_PIECE : loop->dims[d]);
        for (int k = 0; k < thunk->nout; k++)
            if (sums_over(thunk, loop, k, d))
                blocks = smaller(blocks, work / LOOP_ITEMS_PER_ACCUMULATOR /
                                             PyArray_SIZE(thunk->out[k].array));
        if (blocks > best) {
            best = blocks;
            loop->split = d;
        }
    }
    npy_intp length = loop->dims[loop->split];
    loop->blocks = 1;
    loop->block_length = length;
    if (best > 1) {
        loop->block_length = round_up(ceil_div(length, best), loop->split == last ? 64 : 1);
        loop->blocks = ceil_div(length, loop->block_length);
    }
}

static int varies_along_rows(const LoopParams *params, int k)
{
    return params->depth && axes_of(params, k)[params->depth - 1] >= 0;
}

/* Whether input k must be copied: its items are apart, or else its many short rows are. */
static int is_strided(Thunk *thunk, const Loop *loop, int k)
{
    npy_intp n = loop->dims[loop->ndim - 1], itemsize = PyArray_ITEMSIZE(thunk->in[k].array);
    const npy_intp *step = loop->strides + (loop->ndim - 2) * loop->count, *inner = step + loop->count;
    int is_short = n <= LOOP_SHORT_ROW && loop->dims[loop->ndim - 2] >= LOOP_FEWEST_ROWS;
    return n > 0 && varies_along_rows(loop->params, k) &&
           (inner[k] != itemsize || (is_short && step[k] && step[k] != n * itemsize));
}

/* Returns the memory that each thread needs for rows and tiles. */
static npy_intp choose_tiles(Thunk *thunk, Loop *loop)
{
    const LoopParams *params = loop->params;
    npy_intp n = loop->dims[loop->ndim - 1], rows = loop->dims[loop->ndim - 2], itemsizes = 0;
    const npy_intp *step = loop->strides + (loop->ndim - 2) * loop->count;
    for (int k = 0; k < loop->count; k++) {
        npy_intp itemsize = PyArray_ITEMSIZE(thunk->in[k].array);
        int strided = k < thunk->nin && is_strided(thunk, loop, k);
        itemsizes += loop->tile_itemsize[k] = strided ? itemsize : 0;
        loop->steps[k] = strided && step[k] ? n * itemsize : step[k];
    }
    npy_intp bytes = round_up(n, 64) * params->row_scratch;
    if (!(loop->any_strided = itemsizes > 0))
        return bytes;
    npy_intp widest = rows > LOOP_TILE_FEW_ROWS ? LOOP_TILE_COLUMNS : LOOP_TILE_ITEMS;
    loop->tile_columns = params->whole_rows ? n : smaller(n, widest);
    loop->tile_rows = larger(1, smaller(rows, LOOP_TILE_ITEMS / loop->tile_columns));
    return bytes + round_up(loop->tile_rows * loop->tile_columns, 64) * itemsizes;
}

/* Short rows waste lanes, so they run in groups if each operand has them one after another or has
 * only one. Returns the further memory that each thread needs. */
static npy_intp choose_group(Thunk *thunk, Loop *loop)
{
    const LoopParams *params = loop->params;
    int last = loop->ndim - 1;
    npy_intp n = loop->dims[last], rows = loop->split == last - 1 ? loop->block_length : loop->dims[last - 1];
    npy_intp itemsizes = 0;
    if (params->whole_rows || params->uses_python || n < 1 || n > LOOP_GROUP_ITEMS || rows < 2)
        return 0;
    for (int k = 0; k < loop->count; k++) {
        npy_intp itemsize = loop->tile_itemsize[k] ?: loop->strides[last * loop->count + k];
        if (loop->steps[k] && loop->steps[k] != n * itemsize)
            return 0;
        itemsizes += loop->common_itemsize[k] = loop->steps[k] ? 0 : itemsize;
    }
    /* The fewest rows that fill whole vectors, and enough of them to repay a row's start. */
    npy_intp fewest = LOOP_GROUP_LANES / smaller(n & -n, LOOP_GROUP_LANES);
    npy_intp group = round_up(ceil_div(LOOP_GROUP_ITEMS, n), fewest);
    rows = loop->any_strided ? smaller(rows, loop->tile_rows) : rows;
    group = itemsizes ? smaller(group, rows / LOOP_FEWEST_GROUPS / fewest * fewest) : rows;
    npy_intp least = !itemsizes ? 0 : n > 2 ? LOOP_GROUP_FEWEST_ITEMS : LOOP_GROUP_FEWEST_ITEMS / 2;
    loop->group = group > 1 && group * n >= least ? group : 0;
    loop->group_offset = loop->thread_bytes;
    return round_up(loop->group * n, 64) * itemsizes;
}

/* Finds memory for the threads, and for accumulators that cannot be the outputs themselves. */
static int place_scratch(Thunk *thunk, Loop *loop)
{
    npy_intp offsets[MAX_OPERANDS], total = loop->threads * loop->thread_bytes;
    for (int k = 0; k < loop->count; k++) {
        loop->data[k] = PyArray_BYTES(thunk->in[k].array);
        loop->block_bytes[k] = 0;
    }
    for (int k = 0; k < thunk->nout; k++) {
        npy_intp bytes = PyArray_SIZE(thunk->out[k].array) * params_of(thunk)->fold_sizes[k];
        int per_block = loop->blocks > 1 && sums_over(thunk, loop, k, loop->split);
        offsets[k] = per_block || params_of(thunk)->fold_casts[k] ? total : -1;
        loop->block_bytes[thunk->nin + k] = per_block ? bytes : 0;
        if (offsets[k] >= 0)
            total += round_up(per_block ? bytes * loop->blocks : bytes, 64);
    }
    if (total == 0)
        return 0;
    if (!(loop->thread_memory = thunk_scratch(thunk, total)))
        return -1;
    for (int k = 0; k < thunk->nout; k++)
        if (offsets[k] >= 0)
            loop->data[thunk->nin + k] = loop->thread_memory + offsets[k];
    return 0;
}

/* A kernel for short rows gives the same bits, so it is used from whenever it is ready. */
static int choose_kernel(Loop *loop, npy_intp work)
{
    npy_intp n = loop->dims[loop->ndim - 1], rows = loop->dims[loop->ndim - 2];
    const npy_intp *steps = loop->steps;
    PyObject *short_rows = loop->params->short_rows;
    loop->kernel = (Kernel)loop->params->kernel;
    if (n < 1 || n > LOOP_SHORT_ROW || rows < 2 || work < n * LOOP_FEWEST_ROWS ||
        loop->group || short_rows == Py_None)
        return 0;
    if (n != loop->short_length || memcmp(steps, loop->short_steps, loop->count * sizeof *steps)) {
        if ((loop->counted_rows += work / n) < loop->patience)
            return 0;
        PyObject *found = PyObject_CallFunction(
            short_rows, "nNn", n, PyArray_IntTupleFromIntp(loop->count, steps), loop->counted_rows);
        Kernel kernel = found ? (Kernel)PyLong_AsVoidPtr(found) : NULL;
        Py_XDECREF(found);
        loop->counted_rows = 0;
        loop->patience = LOOP_ROWS_BETWEEN_LOOKS;
        if (!kernel)
            return PyErr_Occurred() ? -1 : 0;
        loop->short_kernel = kernel;
        loop->short_length = n;
        memcpy(loop->short_steps, steps, loop->count * sizeof *steps);
    }
    loop->kernel = loop->short_kernel;
    return 0;
}

static int make_inputs_dense(Thunk *thunk)
{
    for (int k = 0; k < thunk->nin; k++) {
        PyArrayObject *x = thunk->in[k].array;
        if (PyArray_IS_C_CONTIGUOUS(x))
            continue;
        PyObject *copy = array_new(PyArray_DESCR(x), PyArray_NDIM(x), PyArray_DIMS(x));
        if (!copy)
            return -1;
        copy_in_parallel((PyArrayObject *)copy, x, thunk->threads);
        Py_SETREF(thunk->in[k].array, (PyArrayObject *)copy);
    }
    return 0;
}

/* Whether a strided input would come in tiles too small to repay their start. */
static int has_tiny_tiles(Thunk *thunk, const Loop *loop)
{
    if (loop->ndim < 3 || loop->dims[loop->ndim - 1] * loop->dims[loop->ndim - 2] > LOOP_TINY_TILE)
        return 0;
    for (int k = 0; k < thunk->nin; k++)
        if (is_strided(thunk, loop, k))
            return 1;
    return 0;
}

static int loop_prepare(Thunk *thunk)
{
    const LoopParams *params = thunk->params;
    Loop *loop = thunk->state;
    if (!loop->params) {
        int count = thunk->nin + thunk->nout;
        loop = PyMem_Realloc(loop, sizeof(Loop) + (params->depth + 2) * count * sizeof(npy_intp));
        if (!loop) {
            PyErr_NoMemory();
            return -1;
        }
        thunk->state = loop;
        loop->params = params;
        loop->count = count;
        loop->results = thunk->out;
        loop->outputs = thunk->nout;
        loop->strides = (npy_intp *)(loop + 1);
    }
    npy_intp lengths[MAX_DIMS], work = 1;
    if (find_lengths(thunk, lengths) < 0 || allocate_outputs(thunk, lengths) < 0)
        return -1;
    for (int d = 0; d < params->depth; d++)
        work *= lengths[d];
    int is_small_fold = params->folds && work <= SMALL_ITEMS;
    /* How axes merge then follows from the lengths, and codegen/small.py folds in the same order. */
    if (is_small_fold && make_inputs_dense(thunk) < 0)
        return -1;
    merge_axes(thunk, loop, lengths);
    if (has_tiny_tiles(thunk, loop)) {
        if (make_inputs_dense(thunk) < 0)
            return -1;
        merge_axes(thunk, loop, lengths);
    }
    choose_blocks(thunk, loop, is_small_fold ? 0 : work);
    int parallel = work >= thunk->parallel_size && !params->uses_python;
    loop->threads = parallel ? (int)smaller(thunk->threads, loop->blocks) : 1;
    loop->thread_bytes = choose_tiles(thunk, loop);
    loop->group = 0;
    if (work > SMALL_ITEMS)
        loop->thread_bytes += choose_group(thunk, loop);
    thunk->work = params->uses_python ? 0 : work;
    return choose_kernel(loop, work) < 0 ? -1 : place_scratch(thunk, loop);
}

/* Calls the kernel for some rows, in groups if they have any. */
static int run_rows(const Loop *loop, char *const *data, const npy_intp *step, npy_intp rows,
                    npy_intp n, char *scratch)
{
    const npy_intp group = loop->group, inputs = loop->count - loop->outputs;
    if (!group)
        return loop->kernel(data, step, rows, n, scratch);
    char *at[MAX_OPERANDS], *free = scratch + loop->group_offset;
    npy_intp group_step[MAX_OPERANDS];
    for (int k = 0; k < loop->count; k++) {
        npy_intp size = loop->common_itemsize[k], row = n * size;
        group_step[k] = group * step[k];
        at[k] = size ? memcpy(free, data[k], row) : data[k];
        free += round_up(group * n, 64) * size;
        if (size && k >= inputs)
            copier(size)(at[k] + row, size, loop->params->fold_identities + (k - inputs) * IDENTITY_BYTES,
                         0, (group - 1) * n);
        for (npy_intp done = row; k < inputs && done < group * row; done *= 2)
            memcpy(at[k] + done, at[k], smaller(done, group * row - done));
    }
    int status = loop->kernel(at, group_step, rows / group, group * n, scratch);
    for (int k = 0; k < loop->count; k++)
        at[k] += rows / group * group_step[k];
    if (!status && rows % group)
        status = loop->kernel(at, group_step, 1, rows % group * n, scratch);
    for (npy_intp k = inputs; k < loop->count; k++)
        if (loop->common_itemsize[k]) {
            ((Finish)loop->params->finish)((int)(k - inputs), NULL, at[k], n, group);
            memcpy(data[k], at[k], n * loop->common_itemsize[k]);
        }
    return status;
}

static int run_tiles(Loop *loop, char *const *data, npy_intp rows, npy_intp n, char *scratch)
{
    const npy_intp *step = loop->strides + (loop->ndim - 2) * loop->count;
    const npy_intp *inner = step + loop->count;
    npy_intp tile_items = round_up(loop->tile_rows * loop->tile_columns, 64);
    char *tiles = scratch + round_up(loop->dims[loop->ndim - 1], 64) * loop->params->row_scratch;
    char *at[MAX_OPERANDS];
    npy_intp tile_step[MAX_OPERANDS];
    int status = DONE;
    for (npy_intp row = 0; row < rows && !status; row += loop->tile_rows)
        for (npy_intp column = 0; column < n && !status; column += loop->tile_columns) {
            npy_intp height = smaller(loop->tile_rows, rows - row);
            npy_intp width = smaller(loop->tile_columns, n - column);
            char *tile = tiles;
            for (int k = 0; k < loop->count; k++) {
                npy_intp itemsize = loop->tile_itemsize[k];
                at[k] = data[k] + row * step[k] + column * inner[k];
                tile_step[k] = step[k];
                if (!itemsize)
                    continue;
                copy_to_tile(itemsize, tile, at[k], step[k], inner[k], step[k] ? height : 1, width);
                at[k] = tile;
                tile_step[k] = step[k] ? width * itemsize : 0;
                tile += tile_items * itemsize;
            }
            status = run_rows(loop, at, tile_step, height, width, scratch);
        }
    return status;
}

/* Starts or finishes the accumulators of output k that belong to one block, while they are in the
 * cache. With a `block` of -1, it takes those that belong to none. */
static void pass_accumulators(const Loop *loop, int k, npy_intp block, int finishes)
{
    const LoopParams *params = loop->params;
    int operand = loop->count - loop->outputs + k;
    npy_intp size = params->fold_sizes[k], stride = loop->strides[loop->split * loop->count + operand];
    if (!size || (block < 0) != (loop->blocks == 1 || !stride))
        return;
    PyArrayObject *out = loop->results[k].array;
    char *accumulators = loop->data[operand];
    npy_intp total = PyArray_SIZE(out), parts = loop->block_bytes[operand] ? loop->blocks : 1;
    npy_intp first = 0, count = total, period = total;
    if (block >= 0) {
        period = loop->dims[loop->split] * stride / size;
        first = block * loop->block_length * stride / size;
        count = smaller(loop->block_length * stride / size, period - first);
    }
    for (; first < total; first += period)
        if (!finishes)
            copier(size)(accumulators + first * size, size,
                         params->fold_identities + k * IDENTITY_BYTES, 0, count * parts);
        else if (accumulators != PyArray_BYTES(out))
            ((Finish)params->finish)(k, PyArray_BYTES(out) + first * PyArray_ITEMSIZE(out),
                                     accumulators + first * size, count, parts);
}

static void pass_all_accumulators(const Loop *loop, npy_intp block, int finishes)
{
    for (int k = 0; loop->params->folds && k < loop->outputs; k++)
        pass_accumulators(loop, k, block, finishes);
}

static void run_block(void *context, npy_intp block, int thread)
{
    Loop *loop = context;
    int outer = loop->ndim - 2, count = loop->count, status = DONE;
    npy_intp dims[MAX_DIMS + 2], index[MAX_DIMS + 2];
    char *data[MAX_OPERANDS], *scratch = loop->thread_memory + thread * loop->thread_bytes;
    for (int d = 0; d < loop->ndim; d++) {
        dims[d] = loop->dims[d];
        index[d] = 0;
        /* Empty rows still have results of their own, if the kernel reduces them. */
        if (dims[d] == 0 && !(d == outer + 1 && loop->params->whole_rows))
            return;
    }
    npy_intp begin = block * loop->block_length;
    dims[loop->split] = smaller(loop->block_length, dims[loop->split] - begin);
    pass_all_accumulators(loop, block, 0);
    do {
        for (int k = 0; k < count; k++) {
            data[k] = loop->data[k] + block * loop->block_bytes[k] +
                      begin * loop->strides[loop->split * count + k];
            for (int d = 0; d < outer; d++)
                data[k] += index[d] * loop->strides[d * count + k];
        }
        status = loop->any_strided
                     ? run_tiles(loop, data, dims[outer], dims[outer + 1], scratch)
                     : run_rows(loop, data, loop->steps, dims[outer], dims[outer + 1], scratch);
    } while (!status && next_index(index, dims, outer) >= 0);
    pass_all_accumulators(loop, block, 1);
    if (status)
        loop->status = status;
}

static int loop_execute(Thunk *thunk)
{
    Loop *loop = thunk->state;
    pass_all_accumulators(loop, -1, 0);
    atomic_store_explicit(&loop->status, DONE, memory_order_relaxed);
    pool_run(run_block, loop, loop->blocks, loop->threads);
    pass_all_accumulators(loop, -1, 1);
    return loop->status;
}

static const Kind loop_kinds[] = {
    {"loop", sizeof(Loop), loop_prepare, loop_execute, bind_LoopParams},
    {NULL},
};
REGISTER(loop_kinds)

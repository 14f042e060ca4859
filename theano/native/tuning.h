/* The thresholds that trade one cost against another, each with its reason. Sizes that follow from
 * an algorithm or from a set of registers stay beside their kernels.
 *
 * Those marked (bits) cut sums or choose a method, so changing one changes how results round. */
#ifndef THEANO_TUNING_H
#define THEANO_TUNING_H

#define CACHE_LINE 64
/* A table up to this size stays in the second cache, so fetching its rows ahead gains nothing. */
#define CACHED_BYTES (512 << 10)

/* Memory */

/* Memory up to this size stays with its node between calls, as getting it anew would cost more
 * than the node's work. Larger blocks are shared between nodes, through the arena. */
#define SMALL_BYTES 16384
/* Its first region. Only pages that are used take memory, but ulimit -v counts them all. */
#define ARENA_FIRST_BYTES ((size_t)64 << 20)
/* The most that the process holds on to, to spare itself page faults. */
#ifdef __SANITIZE_ADDRESS__
#define MAX_IDLE_BYTES ((size_t)0) /* a block that is reused would hide overruns */
#else
#define MAX_IDLE_BYTES ((size_t)256 << 20)
#endif
/* The unit in which memory is taken from the system and given back: one fault instead of 512. */
#define HUGE_PAGE ((size_t)2 << 20)

/* Threads, the GIL and signals */

/* Long enough to bridge the serial parts of a training step; waking a sleeper takes 50 us. */
#define SPIN_NANOSECONDS 300000
/* Less work is over before another thread could make use of the GIL. */
#define WORK_WORTH_THE_GIL 32768
/* After a node with more work than this, a look for Ctrl-C is too cheap to be felt. */
#define WORK_WORTH_A_SIGNAL_CHECK 16384
/* Python hands the GIL over only to a thread that has waited 5 ms without being woken. */
#define SECONDS_WITH_THE_GIL 0.01
/* Reading the clock may take a system call, so a loop does so only after this many steps. */
#define STEPS_BETWEEN_CLOCK_READS 128

/* Copies and indexing */

/* Moving fewer items takes less time than handing them to a thread. */
#define ITEMS_PER_THREAD 32768
/* Contiguous rows up to this size are copied without a call for each. */
#define COPY_ROW_BYTES 256
/* Other rows up to this length cost more in calls than in moves, so they go by columns. */
#define COPY_SHORT_ROW 8
/* That takes so many items at a time, so that they stay in the cache from column to column. */
#define COPY_BLOCK_ITEMS 2048
/* A join takes about so much of each part at a time, so that it passes over its result once. */
#define JOIN_PART_BYTES 32768
/* A transpose reads a few whole cache lines of each column before it goes on to the next. */
#define TRANSPOSE_BAND_BYTES 256
/* Columns are too far apart for the processor to foresee, so they are fetched this far ahead. */
#define TRANSPOSE_COLUMNS_AHEAD 8
/* For fewer items, NumPy's reshape copies as quickly as we could find out whether it must. */
#define RESHAPE_FEWEST_ITEMS 1024
/* Indexed rows of a large table are fetched this far ahead, to hide the wait for memory. */
#define INDEX_ROWS_AHEAD 6
/* Only their first lines are: once a row has begun, the processor foresees the rest. */
#define INDEX_FETCHED_LINES 5
/* A thread picks out so many of its own rows at a time, in a list that fits on its stack. */
#define INDEX_ROWS_AT_ONCE 256
/* A loop over a few chosen columns costs more than their moves, so each takes so many lines. */
#define INDEX_LINES_AT_ONCE 8

/* Few blocks of a long row hold a new record, so a vector's test lets a search skip the others. */
#define ARGMAX_BLOCK 32

/* Running sums of narrower rows go column by column, which keeps each sum in a register. */
#define SWEEP_NARROW_ROW 6

/* Generated loops. Work is cut by shape and weight, never by thread count. */

/* The items of the cheapest loop that repay the start of a block. (bits) */
#define LOOP_BLOCK_ITEMS 16384
/* Enough blocks for many threads to share evenly; each may need accumulators of its own. (bits) */
#define LOOP_MAX_BLOCKS 64
/* An outer axis that yields so many is cut rather than an inner one, to keep rows long. (bits) */
#define LOOP_ENOUGH_BLOCKS 8
/* A row is cut into pieces of at least this length, so that each runs mostly in vectors. (bits) */
#define LOOP_SHORTEST_PIECE 512
/* An accumulator of a block takes in so many items, or combining them would be felt. (bits) */
#define LOOP_ITEMS_PER_ACCUMULATOR 32
/* A strided input is copied into tiles of this size, which stay in the nearest caches. (bits) */
#define LOOP_TILE_ITEMS 4096
/* With more rows than the first, a tile is only so wide, as a transposed input then uses the whole
 * of each cache line that it loads. (bits) */
#define LOOP_TILE_FEW_ROWS 8
#define LOOP_TILE_COLUMNS 128
/* If the last two axes hold no more than this, the whole input is copied instead. (bits) */
#define LOOP_TINY_TILE 256
/* Rows up to this length run in groups of at least so many items, a multiple of the lanes. It must
 * not exceed LOOP_TILE_COLUMNS, as a group has whole rows. (bits) */
#define LOOP_GROUP_ITEMS 128
#define LOOP_GROUP_LANES 8
/* Where rows share an operand, the second tier's padded rows beat a smaller group. Rows of one or
 * two items are not padded, and need half as many. (bits) */
#define LOOP_GROUP_FEWEST_ITEMS 32
/* So many groups repay repeating a row for them, or combining their accumulators. (bits) */
#define LOOP_FEWEST_GROUPS 8
/* Rows up to this length cannot fill a vector, and so many in a call may repay another kernel. */
#define LOOP_SHORT_ROW 15
#define LOOP_FEWEST_ROWS 16
/* Asking the second tier for that kernel takes as long as a hundred such rows. */
#define LOOP_ROWS_BETWEEN_LOOKS 8192

/* The second tier */

/* Past so many items, dispatching a node is not felt. Up to there a routine may stand in for it, so
 * the order of a fold follows from the shapes alone. (bits) */
#define SMALL_ITEMS 1024
/* Up to so many terms in a sum, and multiplications in all, plain code beats the BLAS. (bits) */
#define TINY_TERMS 16
#define TINY_WORK 512
/* But in a large stack, results of so many items go faster by vectors. (bits) */
#define TINY_RESULT 16
/* Up to so many rows, plain code factors a matrix faster than LAPACK does. (bits) */
#define SMALL_ORDER 12
/* A routine that takes many steps returns after so much work, about a millisecond. */
#define WORK_BETWEEN_SIGNAL_CHECKS (4 << 20)

/* Scans */

/* A loop that may stop early starts with so many rows, and doubles them: few loops then copy. */
#define FIRST_ROWS 64

/* Products of dense matrices */

/* The least work that is worth a second thread: multiplications, or items of a lone matrix. */
#define PARALLEL_GEMM 400000
#define PARALLEL_GEMV 60000
/* No BLAS starts threads for less, so it need not be held to one. */
#define BLAS_ALWAYS_SERIAL 4096
/* A thread's share has a multiple of so many rows or columns, so that it fills whole vectors. */
#define BLAS_PIECE_SIDE 16
/* Threads share whole products, or panels, if each gets so many: the odd one is then not felt. */
#define TASKS_FOR_EVEN_SHARES 4
/* With a side this short, a BLAS spends as long rearranging operands as multiplying. (bits) */
#define THIN_LONGEST_SIDE 128
/* But a left operand of this size is worth rearranging, unless the side is shorter still. (bits) */
#define THIN_LARGEST_LEFT_BYTES (2 << 20)
#define THIN_ALWAYS_SIDE 32
/* So much of the right operand is copied at a time, to stay in the second cache. (bits) */
#define THIN_PACKED_BYTES (64 << 10)
/* So much of it stays in the first, beside the rest; and beyond the other size, in none. (bits) */
#define THIN_NEAR_BYTES (16 << 10)
#define THIN_FAR_BYTES (4 << 20)
/* With so few rows on the left, such an operand is read where it lies, in as many streams as the
 * processor can follow. (bits) */
#define THIN_FEW_ROWS 24
#define THIN_STREAMS 16
/* With so many times more rows than columns, or with many rows and few terms, each thread takes
 * whole rows of the result. (bits) */
#define THIN_TALL 2
/* It takes so many at a time: they stay in the second cache, yet repay copying b anew. */
#define THIN_TALL_ROWS 264
/* Copying the right operand takes as long as multiplying so many rows with it. */
#define THIN_COPY_ROWS 4
/* A block of a transposed result stays in the first cache while the terms go by. */
#define THIN_TURNED_BYTES (24 << 10)
/* What it costs to add up the lanes of a tile whose vectors lie along the terms. (bits) */
#define THIN_DOT_CYCLES 36

/* From so many rows on, a factorisation repays the waking of LAPACK's own threads. */
#define LAPACK_PARALLEL_ORDER 512

/* Sparse products */

/* Fewer multiplications take less time than handing them to a thread. (bits) */
#define SPARSE_WORK_WORTH_THREADS 30000
/* Lines differ in cost, so each thread has several parts, which the others can take over. */
#define SPARSE_PARTS_PER_THREAD 4
/* Lines that are shorter on average would mispredict the end of a loop over each. (bits) */
#define SPARSE_LONG_LINE 8
/* Their entries are then taken so many at a time, in lists that fit the nearest cache. */
#define SPARSE_BATCH 1024
/* Rows that are visited out of order are fetched this many entries ahead, to hide the wait. */
#define SPARSE_ENTRIES_AHEAD 8
/* Only their first bytes are: once a row has begun, the processor foresees the rest. */
#define SPARSE_FETCHED_BYTES 256
/* With shorter rows, sorting out a thread's own entries costs more than it saves. (bits) */
#define SPARSE_ROW_BYTES_WORTH_SORTING 128
/* Instead, so many blocks of lines get results of their own, if those are small. (bits) */
#define SPARSE_BLOCKS 4
/* The multiplications of a block-sparse product that repay a second thread. */
#define BLOCKSPARSE_WORK_WORTH_THREADS 100000
/* Each task of its outer product scans all the chosen blocks for its own, so they are few. */
#define BLOCKSPARSE_OUTER_TASKS 16

/* Convolutions. Wherever a cut would change a sum, it goes by the shapes alone. */

/* Enough tasks for threads to share evenly; more would repeat more of the copying. (bits) */
#define CONV_WANTED_TASKS 16
/* The multiplications that repay the start of a task. (bits) */
#define CONV_LEAST_TASK_WORK 400000
/* The padded block is read once for every few filters, so it stays in the second cache. (bits) */
#define CONV_PADDED_BYTES (192 << 10)
/* The vectors of outputs in a block. More lengthen its lists; with fewer, too much of the padded
 * block is border. (bits) */
#define CONV_MOST_BLOCK_VECTORS 128
#define CONV_FEWEST_BLOCK_VECTORS 16
/* Each part of the filters copies the block anew, which fewer would not repay. */
#define CONV_FEWEST_PART_FILTERS 24
/* The same for the gradients, in channels by taps: each part rearranges the gradient anew. */
#define CONV_FEWEST_PART_ROWS 96
/* More channels in a part would leave room for too few pixels in the padded block. (bits) */
#define CONV_MOST_PART_CHANNELS 48
/* Each share of the blocks sums a gradient of the filters of its own; this bounds them. (bits) */
#define CONV_SUMS_BYTES (4 << 20)
/* The gradient of the images runs as a forward convolution, the faster kernel, while that has at
 * most so many times the outputs. With few filters the other kernel suffers more. (bits) */
#define CONV_TURNED_WASTE 1.1
#define CONV_TURNED_WASTE_BY_FILTERS 6.0
/* Filters of one tap are a product for each image, if that is large enough to fill tiles. (bits) */
#define POINTWISE_FEWEST_PIXELS 48
/* If the direct kernels would use less than this share of their lanes, a product of patches is
 * faster, given enough filters to repay gathering them and enough terms to fill vectors. (bits) */
#define NARROW_LANES_USED 0.45
#define NARROW_FEWEST_FILTERS 6
#define NARROW_FEWEST_TERMS 32
/* With one tap and fewer outputs in an image, the direct kernels move items one by one. (bits) */
#define NARROW_FEW_PIXELS 8
/* Small images go by the speeds that were measured. Gathering takes as long as so many filters, and
 * the direct kernels keep these shares of theirs if vectors straddle rows. (bits) */
#define NARROW_GATHER_FILTERS 44.0
#define NARROW_RAGGED 0.8
#define NARROW_RAGGED_STRIDED 0.62
/* The patches of a batch stay in the caches, but are enough to repay reading the filters. (bits) */
#define NARROW_PATCH_BYTES (2 << 20)
#define NARROW_FEWEST_OUTPUTS 128
/* Shorter rows of a filter cost more in calls than in moves, so their items go one by one. (bits) */
#define NARROW_LONG_ROW 32

/* Winograd's method (bits). Its costs, in multiplications of the direct method: of one of its own,
 * of transforming a tile of one channel, and of transforming one filter of one channel. */
#define WINOGRAD_PRODUCT_COST 1.25
#define WINOGRAD_TILE_COST 500
#define WINOGRAD_FILTER_COST 1000
/* It is less accurate, and these are estimates, so it must promise a clear gain. */
#define WINOGRAD_MOST_COST 0.8
/* It saves enough to turn a gradient around with more waste than the direct method would. */
#define WINOGRAD_TURNED_WASTE 2
/* The strips of tiles in a block: enough that a partly filled last one wastes little. */
#define WINOGRAD_BLOCK_STRIPS 8
/* The transformed filters of a part are read for every strip, so they stay in a cache. */
#define WINOGRAD_PART_BYTES (2 << 20)
/* All of them take four times the memory of the filters; past this, the direct method runs. */
#define WINOGRAD_MOST_BYTES (40 << 20)
/* The pixels of many channels leave the caches, so several bands of filters share a pass over them,
 * as far as their products stay in the second cache. */
#define WINOGRAD_CHANNELS_PER_BAND 16
#define WINOGRAD_MOST_BANDS 8
/* What it costs to read one filter of one channel once more, for another strip of tiles. */
#define WINOGRAD_STRIP_COST 300
/* Some thread ends late by about this share of a task, which speaks for more and smaller ones. */
#define WINOGRAD_LATE_TASKS 0.25
/* A thread holds 36 sums for each filter and each channel of its part, so those are bounded. */
#define WINOGRAD_PART_CHANNELS 64

/* Other operations on images. Small images are grouped, so that a task repays its start. */

#define POOLING_TASK_ITEMS 8192
#define NEIGHBOURS_TASK_ITEMS 16384
/* Larger windows have rows that fill vectors, and summing them as one would lose digits. (bits) */
#define POOLING_MERGED_WINDOW 512

/* Random numbers */

/* Streams that advance together: enough to fill vectors, and within the nearest cache. */
#define MRG_STREAMS_AT_ONCE 256

#endif

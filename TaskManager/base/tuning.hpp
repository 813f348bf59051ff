#pragma once

#include <cstddef>
#include <cstdint>

/// The numbers that trade one cost for another, each with its reason. Times are in nanoseconds.
namespace ceria::detail::tuning {

inline constexpr std::size_t kib = std::size_t{1} << 10;
inline constexpr std::size_t mib = std::size_t{1} << 20;
inline constexpr std::int64_t microsecond = 1'000;
inline constexpr std::int64_t millisecond = 1'000'000;

// Tasks

/// 16 to 40 MB of nodes: far enough ahead for any device, and small beside a program's data.
inline constexpr std::size_t max_pending = 32768;
/// What pending tasks may keep alive beside their nodes: buffers whose handles are gone, and the
/// copies of reductions. A few of any size are let through, so that a pipeline stays full.
inline constexpr std::size_t pending_bytes = 256 * mib;
inline constexpr std::size_t pending_blocks = 16;
/// Smaller ones are counted well enough by the nodes.
inline constexpr std::size_t counted_block = 4 * kib;
/// A held-back submitter goes on after this long without progress, in case the pending work
/// waits for it in a way that Ceria cannot see.
inline constexpr std::int64_t stalled_submitter = 5000 * millisecond;
/// How long a wait lasts that may be for ever, in a way that Ceria cannot tell: for work that makes
/// no progress at exit, for a view that was moved away, or for a `Completion` after an exception.
inline constexpr std::int64_t stalled_wait = 3000 * millisecond;
/// A replay within a recording is written out up to this many items, which take a few megabytes.
inline constexpr std::size_t written_out_items = 16384;
/// Idle history segments are kept up to this count, since finding one again beats making it.
inline constexpr std::size_t idle_segments = 131072;
/// A join costs about as much as this many edges, so fewer users are followed one by one.
inline constexpr std::size_t join_width = 32;
/// A span of many segments gets a record of its own after this many unfinished readers.
inline constexpr std::size_t wide_readers = 8;
/// Such records are searched one by one.
inline constexpr std::size_t wide_reads = 64;
/// Near the square root of the most pending tasks, where a wide read needs the fewest edges.
inline constexpr std::size_t tile_segments = 128;
/// A sleep and a wake-up cost about this much, so spinning for as long at most doubles a wait.
inline constexpr std::int64_t spin_before_sleep = 100 * microsecond;
/// A thread that submits a task this often keeps a core busy enough to need one of its own.
inline constexpr std::int64_t core_for_submission = 60 * microsecond;
/// Submissions this close together come from a loop that does little else.
inline constexpr std::int64_t burst_gap = 2 * microsecond;
/// How long a burst's ready tasks are gathered. A submitter then meets the workers once in about a
/// hundred tasks, and the delay is no longer than a sleeping worker's.
inline constexpr std::int64_t gather_for = 60 * microsecond;
/// What it takes to get a sleeping thread going on a core that is awake.
inline constexpr std::int64_t wake_up = 12 * microsecond;
/// Moving a thread to a core that is really idle takes far less than this.
inline constexpr std::int64_t slow_move = 500 * microsecond;
/// The search for a deadlock visits all later tasks, so only a wait this long makes one.
inline constexpr std::int64_t suspect_deadlock = 50 * millisecond;
/// A wait that Ctrl-C can interrupt looks for it this often: too soon for a person to notice.
inline constexpr std::int64_t between_polls = 20 * millisecond;
/// Awaited children run on their parent's stack up to this depth, which any thread's stack holds.
inline constexpr int inline_depth = 128;

/// A loop runs on one worker for this long first: about what calling in the others costs.
inline constexpr std::int64_t loop_alone = 3 * microsecond;
inline constexpr double shortest_part = 3 * microsecond;

/// A sum into up to this many floats is exact between its parts, for 640 bytes each.
inline constexpr std::size_t most_exact_sums = 64;
/// A callable with such a sum is called for fixed parts of its range: enough to share among many
/// workers, or fewer if each call must start and merge a large copy as well. These numbers decide
/// the last bits of users' results.
inline constexpr std::size_t summed_parts = 128;
inline constexpr std::size_t costly_summed_parts = 16;
inline constexpr std::size_t costly_copy = 16 * kib;
inline constexpr std::size_t largest_summed_part = 16384;

// Threads

/// The usual `ulimit -s`. A task should not need more care than the same code in `main`.
inline constexpr std::size_t least_stack = 8 * mib;
/// For `ulimit -s unlimited`. It costs only address space until it is used.
inline constexpr std::size_t unlimited_stack = 256 * mib;
/// Under `ulimit -v`, such a stack takes at most this part of the limit.
inline constexpr std::size_t stacks_in_limit = 256;
/// While tasks run, the watching thread looks at the workers this often, for some microseconds.
inline constexpr std::int64_t watch_every = 50 * millisecond;
/// Ready tasks get more threads when all workers have slept this long. Far longer than a lock is
/// usually held, so that only a program that would hang or crawl runs more than `cpu_workers`.
inline constexpr std::int64_t stalled_workers = 250 * millisecond;
/// If no thread can be started either, they fail after this long.
inline constexpr std::int64_t stalled_without_threads = 3000 * millisecond;

// Host memory

/// Smaller buffers are staged faster than a driver pins them.
inline constexpr std::size_t smallest_pinned_buffer = mib;
/// Other memory is pinned in place after so many crossings. Pinning and unpinning stall the device
/// for as long as three take.
inline constexpr std::size_t staged_crossings = 4;
/// Allocating pinned memory costs 0.6 s a GiB, so freed pinned buffers are kept, up to this total.
inline constexpr std::size_t pinned_pool = 512 * mib;

// Devices

inline constexpr std::size_t stages = 8;
/// Large enough that a copy's fixed cost is 5% on PCIe 5; small enough to fill the pipeline soon.
inline constexpr std::size_t stage_bytes = 4 * mib;
/// What all stage buffers of one device may take.
inline constexpr std::size_t stage_total = 192 * mib;
/// One thread's share of a staging copy. Anything smaller is copied without waking a thread.
inline constexpr std::size_t copy_slice = 256 * kib;
/// More threads than this gain no memory bandwidth.
inline constexpr std::size_t copier_threads = 12;
/// More queues of kernels than this rarely run at once.
inline constexpr std::size_t compute_queues = 4;
/// Going from one queue to another takes two events, which cost about as much as such a kernel.
inline constexpr std::int64_t brief_kernel = 10 * microsecond;
/// Below the depth at which drivers block the launching thread.
inline constexpr std::size_t launches_in_flight = 512;
/// Drivers keep group counts and global offsets in 32 bits, some of them signed.
inline constexpr std::size_t largest_driver_index = (std::size_t{1} << 31U) - 1;
/// An event costs about as much as a launch, so a long chain gets one only this often.
inline constexpr std::uint64_t launches_per_event = 128;
/// Under CUDA, so many launches in a row may go as one graph. The first waits for the last, by
/// about a microsecond for each.
inline constexpr std::size_t longest_run = 16;
inline constexpr std::size_t shortest_run = 3;
/// Building such a graph costs as much as launching its kernels a few times.
inline constexpr std::size_t sightings_for_graph = 8;
/// Of one kernel, as for the levels of a multigrid cycle.
inline constexpr std::size_t known_shapes = 16;
/// Enough for a loop of some tens of kernels, wherever its runs begin and end.
inline constexpr std::size_t known_runs = 256;
/// The rest is left to the driver and to the program's own allocations.
inline constexpr double device_memory_share = 0.9;
/// A device in the host's RAM asks what is left of that once for so many bytes that it takes, since
/// asking reads several files.
inline constexpr std::size_t bytes_per_memory_check = 4 * mib;
/// Such a device asks for more again this long after it was refused: the host's shortages pass.
inline constexpr std::int64_t host_recovers = 100 * millisecond;
/// Launches in one CUDA graph: enough to hide the cost of starting it.
inline constexpr std::size_t graph_launches = 256;
/// A device runs a `replay_while` in stretches of about this many small launches, two at a time.
/// Those after the loop's end do nothing, but a launch of `loop_items` takes as long as one more.
inline constexpr std::size_t loop_launches = 48;
inline constexpr std::size_t loop_items = std::size_t{1} << 18U;
/// A fill or a copy up to this size is a kernel, which can start early, or be part of a run.
inline constexpr std::size_t largest_chore = mib;
/// Up to so many work-items read a gate while the launch before runs. More would queue up for it.
inline constexpr std::size_t early_gate_items = 4096;
/// A launch of up to so many lets the next start while it runs, which saves a quarter of a brief
/// one. It would slow a large grid by 40%.
inline constexpr std::size_t calling_items = 65'536;
/// A block of a brief kernel runs so many groups, which saves a stencil a sixth of its time on an
/// H200. More save little more. It runs fewer if the launch would not have so many threads, which
/// fill that card eight times.
inline constexpr std::size_t groups_per_block = 4;
inline constexpr std::size_t fewest_threads = std::size_t{1} << 21U;
/// A download up to this size takes no longer than starting it does.
inline constexpr std::size_t small_download = 4 * kib;
/// A larger reduction is combined on the host: a round trip is small beside its transfer.
inline constexpr std::size_t largest_kept_copy = 4 * mib;

// Placement

/// Starting values, replaced by measurements: bytes per nanosecond.
inline constexpr double link_rate = 20;
inline constexpr double staging_rate = 20;
inline constexpr double launch_cost = 8 * microsecond;
inline constexpr double graph_launch_cost = 1 * microsecond;
inline constexpr double transfer_latency = 20 * microsecond;
/// From handing a task to a sleeping device thread to hearing that it is done.
inline constexpr double device_round_trip = 40 * microsecond;
/// Forking and joining a loop on the workers takes no longer than this, unless they are busy.
inline constexpr std::int64_t longest_fork = 40 * microsecond;
/// A move is spread over at most this many uses, so that noise cannot make data wander.
inline constexpr std::uint32_t most_reuse = 64;
/// A loop is shared only if that is expected to take less than this part of the time.
inline constexpr double sharing_gain = 0.87;
/// A piece is a few stage buffers: enough to amortise its launch, and still many to a large loop.
inline constexpr std::size_t largest_piece = 16 * mib;
inline constexpr std::size_t smallest_piece = mib;
/// A task with less data is cut only if it asks for that, or must be: it may itself be a piece of a
/// program's own pipeline.
inline constexpr std::size_t smallest_cut = 8 * largest_piece;
/// Some kernels take milliseconds to judge, and can never be cut. To cut for speed alone, the first
/// verdict may take so many steps, of some 20 ns, and each later one twice as many.
inline constexpr std::int64_t first_cut_steps = 16'000;
/// What the verdicts that come to nothing may cost for each task.
inline constexpr std::int64_t cut_steps_per_task = 2000;
/// Timing a launch delays the next by up to 10 us, so a briefer one is timed only now and then.
inline constexpr double always_timed = millisecond;
/// A piece should outlast the cost of handing it out.
inline constexpr double shortest_piece = 150 * microsecond;

/// Timing a launch costs up to 10 us, which is little beside one this long or shared by this many.
inline constexpr std::int64_t always_traced = 400 * microsecond;
inline constexpr std::size_t untimed_launches = 31;
/// What a trace may record: about half a million tasks, whose file viewers can still open.
inline constexpr std::size_t trace_bytes = 32 * mib;

}  // namespace ceria::detail::tuning

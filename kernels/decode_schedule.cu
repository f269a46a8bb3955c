// The rules of nn/decode/schedule.hpp over threads: a thread advances a seat, a warp drafts for one, and one
// block plans the next step with running sums over the queue. A lone seat does all three in one launch.
#include <cub/block/block_scan.cuh>

#include "kernels/overlap.cuh"
#include "nn/decode/schedule.hpp"

namespace throng::kernels {
namespace {

using namespace decode;

constexpr int kThreads = 128;
constexpr int kPlanThreads = 1024;

__device__ void guess_by_warp(const State& state, int index) {
  Seat& seat = state.seats[index];
  if (!wants_guesses(state, seat)) return;
  const Echo echo = {__reduce_max_sync(~0U, find_echo(state, seat, threadIdx.x % 32, 32).bits)};
  if (threadIdx.x % 32 == 0) make_guesses(state, seat, echo);
}

__global__ void admit_seats(State state, const Admission* admissions, int count) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < count) admit(state, admissions[i]);
}

__global__ void advance_by_thread(State state) {
  wait_for_last_kernel();
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < state.call->queued) advance(state, state.queue[i]);
}

__global__ void guess_for_seats(State state) {
  wait_for_last_kernel();
  const int i = (blockIdx.x * kThreads + threadIdx.x) / 32;
  if (i < state.call->queued) guess_by_warp(state, state.queue[i]);
}

__global__ void __launch_bounds__(kPlanThreads, 1) plan_step(State state, int most_rows) {
  using RowScan = cub::BlockScan<int, kPlanThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  using SizeScan = cub::BlockScan<StepSize, kPlanThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ RowScan::TempStorage row_storage;
  __shared__ SizeScan::TempStorage size_storage;
  wait_for_last_kernel();
  const int queued = state.call->queued;
  StepSize total;
  for (int first = 0; first < queued; first += kPlanThreads) {
    const int index = first + threadIdx.x < queued ? state.queue[first + threadIdx.x] : -1;
    int wanted_before = 0;
    RowScan(row_storage)
        .ExclusiveSum(index < 0 ? 0 : min(wanted_rows(state.seats[index]), most_rows), wanted_before);
    const StepSize share =
        index < 0 ? StepSize{} : share_of(state.seats[index], most_rows - total.rows - wanted_before);
    StepSize before;
    StepSize all;
    SizeScan(size_storage).ExclusiveScan(share, before, StepSize{}, ::cuda::std::plus<>(), all);
    if (index >= 0) place(state, index, share, total + before);
    total = total + all;
    __syncthreads();
  }
  if (threadIdx.x == 0) close_plan(state, total);
  if (threadIdx.x < kGuessKinds) fade(state.guess_records[threadIdx.x]);
}

__global__ void advance_lone_seat(State state, int most_rows) {
  static_assert(kGuessKinds <= 32);
  wait_for_last_kernel();
  const int index = state.queue[0];
  if (threadIdx.x == 0) advance(state, index);
  __syncwarp();
  guess_by_warp(state, index);
  __syncwarp();
  if (threadIdx.x < kGuessKinds) fade(state.guess_records[threadIdx.x]);
  if (threadIdx.x > 0) return;
  const StepSize share = share_of(state.seats[index], most_rows);
  place(state, index, share, {});
  close_plan(state, share);
}

}  // namespace

void admit_requests(const State& state, const Admission* admissions, int count, int most_rows,
                    const Launcher& launcher) {
  if (count > 0)
    admit_seats<<<ceil_div(count, kThreads), kThreads, 0, launcher.stream>>>(state, admissions, count);
  plan_step<<<1, kPlanThreads, 0, launcher.stream>>>(state, most_rows);
  THRONG_CHECK_LAUNCH();
}

void advance_seats(const State& state, int seats, int most_rows, const Launcher& launcher) {
  if (seats == 1) {
    launch_early(advance_lone_seat, {1, 32}, launcher, state, most_rows);
    return;
  }
  launch_early(advance_by_thread, {ceil_div(seats, kThreads), kThreads}, launcher, state);
  if (state.most_drafts > 0)
    launch_early(guess_for_seats, {ceil_div(seats * 32, kThreads), kThreads}, launcher, state);
  launch_early(plan_step, {1, kPlanThreads}, launcher, state, most_rows);
}

}  // namespace throng::kernels

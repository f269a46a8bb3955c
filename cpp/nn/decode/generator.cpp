// The host's part of generation: it gives seats and pages to waiting requests, and takes them back from
// finished ones. Everything between is planned on the device, and the host only reads the size of the next
// step in order to choose its graph.
#include "nn/decode/generator.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "core/buffer.hpp"
#include "nn/decode/drafts.hpp"
#include "nn/decode/model.hpp"
#include "nn/decode/page_index.hpp"
#include "nn/decode/prompts.hpp"
#include "nn/decode/staging.hpp"
#include "nn/gpt2.hpp"

namespace throng {

using namespace decode;

static_assert(GeneratorOptions::kMostDrafts == kMostDrafts);

GeneratorOptions GeneratorOptions::with_defaults(Backend& backend, const Gpt2Config& config) const {
  constexpr int kMost = 1 << 20;
  constexpr int64_t kMostCached = int64_t{1} << 30;
  GeneratorOptions options = *this;
  config.validate("the generator's model");
  const bool on_gpu = backend.device() == Device::kCuda;
  options.dtype = choose_dtype(dtype_name(options.dtype), backend.device());
  require(
      options.seats >= 0 && options.seats <= kMost && options.step_rows >= 0 && options.step_rows <= kMost,
      "a generator cannot have {} seats and {} rows a step", options.seats, options.step_rows);
  require(options.cache_tokens >= 0 && options.cache_tokens <= kMostCached, "a cache cannot hold {} tokens",
          options.cache_tokens);
  require(options.drafts >= 0 && options.drafts <= kMostDrafts, "there can be 0 to {} drafts, not {}",
          kMostDrafts, options.drafts);
  // A lone request then stays on the kernels for few rows, so that drafts do not change its tokens.
  if (!options.batch_invariant) options.drafts = std::min(options.drafts, kFewRows - 1);
  if (options.seats == 0) options.seats = on_gpu ? 4096 : 128;
  if (options.step_rows == 0) options.step_rows = on_gpu ? std::clamp(8 * options.seats, 1024, 8192) : 512;
  options.step_rows = backend.decode().bucket(options.step_rows);
  if (options.cache_tokens == 0) {
    const int64_t token_bytes = 2 * size_of(options.dtype) * config.layers * config.width;
    const int64_t affordable = static_cast<int64_t>(backend.free_memory()) / 4 / token_bytes;
    const int64_t usable = int64_t{options.seats} * (config.positions + kPageTokens);
    options.cache_tokens = std::max<int64_t>(std::min({usable, affordable, kMostCached}), config.positions);
  }
  options.cache_tokens = round_up<int64_t>(options.cache_tokens, kPageTokens);
  return options;
}

namespace {

Model::Sizes model_sizes(const GeneratorOptions& options) {
  const int tuned_rows = options.tuned_rows > 0 ? options.tuned_rows : options.seats;
  const int pinned_rows = std::min(round_up(tuned_rows, 64), options.step_rows);
  return {options.dtype, options.step_rows, static_cast<int>(options.cache_tokens / kPageTokens),
          options.batch_invariant ? pinned_rows : 0};
}

/// The memory behind a `State`.
struct StateBuffers {
  StateBuffers(Backend& backend, size_t seat_count, size_t rows, int positions)
      : pages_a_seat(ceil_div(positions, kPageTokens)),
        call(backend, 1),
        progress(backend, 1),
        seats(backend, seat_count),
        queue(backend, seat_count),
        pages(backend, seat_count * pages_a_seat),
        log(backend, seat_count * (positions + 2)),
        row_tokens(backend, rows),
        row_positions(backend, rows),
        row_cells(backend, rows),
        tiles(backend, rows),
        picks(backend, rows),
        pick_rows(backend, rows),
        ngrams(backend, kNgramSlots),
        guess_records(backend, kGuessKinds),
        admissions(backend, seat_count),
        copies(backend, seat_count) {}

  [[nodiscard]] State state(int most_drafts, StepCosts costs) const {
    return {call.data(),
            progress.data(),
            seats.data(),
            queue.data(),
            pages.data(),
            pages_a_seat,
            log.data(),
            row_tokens.data(),
            row_positions.data(),
            row_cells.data(),
            tiles.data(),
            picks.data(),
            pick_rows.data(),
            most_drafts,
            ngrams.data(),
            guess_records.data(),
            costs};
  }

  int pages_a_seat;
  Buffer<Call> call;
  Buffer<Progress> progress;
  Buffer<Seat> seats;
  Buffer<int32_t> queue, pages, log, row_tokens, row_positions, row_cells;
  Buffer<Tile> tiles;
  Buffer<Pick> picks;
  Buffer<int32_t> pick_rows;
  Buffer<uint64_t> ngrams;
  Buffer<GuessRecord> guess_records;
  Buffer<Admission> admissions;
  Buffer<PageCopy> copies;
};

}  // namespace

class Generator::Engine {
 public:
  Engine(Backend& device, const Gpt2Config& shape, const GeneratorOptions& given)
      : backend(device),
        config(shape),
        options(given.with_defaults(backend, config)),
        model(backend, config, model_sizes(options)),
        index(model_sizes(options).pages),
        buffers_(backend, options.seats, options.step_rows, config.positions),
        state_(buffers_.state(options.drafts, backend.decode().costs())),
        page_table_(buffers_.pages.size()) {}

  void run(const GenerationBatch& batch) {
    require(has_weights, "the generator has no weights");
    const Phase phase(backend, "generate");
    const Prompts prompts(backend, batch, config);
    for (int request = 0; request < batch.count; ++request) {
      require(prompts.most_cached(request) <= options.cache_tokens,
              "request {} may need {} tokens of cache, and there are {}", request,
              prompts.most_cached(request), options.cache_tokens);
    }
    try {
      begin_call(batch, prompts);
      while (next_request_ < batch.count || !queue_.empty()) {
        admit_waiting(prompts);
        run_steps();
        retire_finished(prompts);
      }
    } catch (...) {
      clear_cache();
      throw;
    }
    counts.rows += progress_.rows;
    counts.generated += progress_.generated;
    counts.drafted += progress_.drafted;
    counts.accepted += progress_.accepted;
  }

  void clear_cache() { index = PageIndex(model_sizes(options).pages); }

  void forget_drafts() {
    buffers_.ngrams.zero();
    buffers_.guess_records.zero();
    progress_.steps = 0;
  }

  /// The logits of the last pick, after a call with one request and no drafts.
  std::vector<float> last_logits() {
    const int row = gathered_ ? 0 : buffers_.pick_rows.download(0, 1)[0];
    return download_floats(backend, model.logits(row + 1).slice_rows(row, 1));
  }

  Backend& backend;
  Gpt2Config config;
  GeneratorOptions options;
  Model model;
  PageIndex index;
  Staging staging{backend};
  GeneratorCounts counts;
  bool has_weights = false;

 private:
  struct Occupant {
    int32_t seat;
    int32_t request;
    PageIndex::Lease lease;
  };
  enum class Part { kTrunk, kHead, kAlone };

  void begin_call(const GenerationBatch& batch, const Prompts& prompts) {
    call_ = {batch, prompts.capacity(), 0};
    next_request_ = 0;
    queue_.clear();
    free_seats_.resize(std::min(options.seats, batch.count));
    std::iota(free_seats_.rbegin(), free_seats_.rend(), 0);
    if (progress_.steps >= kNgramSteps / 2) forget_drafts();
    const uint32_t steps = progress_.steps;
    progress_ = {};
    progress_.steps = steps;
  }

  void admit_waiting(const Prompts& prompts) {
    std::vector<Admission> admissions;
    std::vector<PageCopy> copies;
    const size_t seated = queue_.size();
    size_t table_end = 0;
    for (; next_request_ < call_.batch.count && !free_seats_.empty(); ++next_request_) {
      const std::span<const int32_t> tokens = prompts.tokens(next_request_);
      const int reusable = options.reuse_prefixes ? prompts.reusable(next_request_) : 0;
      auto lease =
          index.acquire(tokens.first(tokens.size() - 1), reusable, prompts.most_cached(next_request_));
      if (!lease) break;
      const int32_t seat = free_seats_.back();
      free_seats_.pop_back();
      std::ranges::copy(lease->pages, page_table_.begin() + int64_t{seat} * state_.pages_a_seat);
      table_end = std::max(table_end, size_t{1} * (seat + 1) * state_.pages_a_seat);
      admissions.push_back({seat, next_request_, lease->cached});
      if (lease->copy.tokens > 0) copies.push_back(lease->copy);
      counts.reused += lease->cached;
      queue_.push_back({seat, next_request_, std::move(*lease)});
    }
    for (size_t i = seated; i < queue_.size(); ++i) index.finish_copy(queue_[i].lease);

    std::vector<int32_t> order;
    for (const Occupant& occupant : queue_) order.push_back(occupant.seat);
    call_.queued = static_cast<int32_t>(order.size());
    progress_.log_size = 0;
    buffers_.call.upload({&call_, 1});
    buffers_.progress.upload({&progress_, 1});
    buffers_.queue.upload(order);
    buffers_.pages.upload(std::span(page_table_).first(table_end));
    buffers_.admissions.upload(admissions);
    buffers_.copies.upload(copies);
    DecodeOps& ops = backend.decode();
    ops.copy_pages(model.cache(0), config.layers, buffers_.copies.data(), static_cast<int>(copies.size()));
    ops.admit(state_, buffers_.admissions.data(), static_cast<int>(admissions.size()), options.step_rows);
    read_progress();
  }

  /// Steps until enough seats have finished to be worth the host's attention.
  void run_steps() {
    const int queued = call_.queued;
    const bool others_wait = next_request_ < call_.batch.count;
    const int enough = std::max(1, others_wait ? queued / 16 : queued - queued / 8);
    for (int steps = 0; queued - progress_.planned.live < enough; ++steps) {
      const StepSize& size = progress_.planned;
      if (backend.device() == Device::kCuda && queued == 1 && size.rows <= kFewRows &&
          options.drafts < kFewRows && options.step_rows > kFewRows) {
        // Every later step fits this graph too, and one after the end changes nothing. The longer the reply
        // has run, the less often the host waits to hear of its end.
        for (int burst = std::clamp(steps / 4, 1, 8); burst > 0; --burst) step_alone();
      } else {
        step(size);
      }
      read_progress();
    }
  }

  void step(const StepSize& size) {
    DecodeOps& ops = backend.decode();
    const int rows = ops.bucket(size.rows);
    const int tiles = std::min(rows, static_cast<int>(std::bit_ceil(static_cast<unsigned>(size.tiles))));
    const int picks = size.picks == 0 ? 0 : ops.bucket(size.picks);
    gathered_ = picks < rows;
    replay({Part::kTrunk, rows, tiles}, [this, rows, tiles] { model.run_trunk(state_, rows, tiles); });
    replay({Part::kHead, picks, gathered_}, [this, picks, gathered = gathered_] {
      if (picks > 0) choose_tokens(picks, gathered);
      backend.decode().advance(state_, options.seats, options.step_rows);
    });
  }

  void step_alone() {
    gathered_ = false;
    replay({Part::kAlone, 0, 0}, [this] {
      model.run_trunk(state_, kFewRows, 1);
      choose_tokens(kFewRows, false);
      backend.decode().advance(state_, 1, kFewRows);
    });
  }

  void choose_tokens(int rows, bool gathered) {
    if (gathered) model.gather_picks(state_, rows);
    model.run_head(state_, rows, gathered);
    backend.decode().pick(state_, model.logits(rows), gathered);
  }

  void replay(const std::tuple<Part, int, int>& key, const std::function<void()>& work) {
    Graph& graph = graphs_[key];
    if (!graph) graph = backend.record(work);
    graph();
    if (std::get<Part>(key) != Part::kHead) ++counts.steps;
  }

  void read_progress() {
    progress_ = buffers_.progress.download()[0];
    require(progress_.not_finite == 0, "the model's logits hold a NaN or an infinity");
  }

  void retire_finished(const Prompts& prompts) {
    const std::vector<int32_t> log = buffers_.log.download(0, progress_.log_size);
    std::vector<int32_t> request_of(std::min(options.seats, call_.batch.count));
    for (const Occupant& occupant : queue_) request_of[occupant.seat] = occupant.request;
    // The log's order depends on the device's threads, and the queue's does not.
    std::vector<const int32_t*> entry_of(request_of.size());
    for (size_t at = 0; at < log.size();) {
      entry_of[log[at]] = &log[at];
      at += 2 + std::max<int64_t>(log[at + 1] - std::ssize(prompts.tokens(request_of[log[at]])), 0);
    }
    std::vector<int32_t> cached;
    for (Occupant& occupant : queue_) {
      const int32_t* entry = entry_of[occupant.seat];
      if (entry == nullptr) continue;
      const std::span<const int32_t> prompt = prompts.tokens(occupant.request);
      const size_t from_prompt = std::min<size_t>(entry[1], prompt.size());
      cached.assign(prompt.data(), prompt.data() + from_prompt);
      cached.insert(cached.end(), entry + 2, entry + 2 + entry[1] - from_prompt);
      index.release(std::move(occupant.lease), cached);
      free_seats_.push_back(occupant.seat);
    }
    std::erase_if(queue_, [&](const Occupant& occupant) { return entry_of[occupant.seat] != nullptr; });
  }

  StateBuffers buffers_;
  State state_;
  std::map<std::tuple<Part, int, int>, Graph> graphs_;
  std::vector<int32_t> page_table_;
  std::vector<Occupant> queue_;
  std::vector<int32_t> free_seats_;
  Call call_ = {};
  Progress progress_ = {};
  int next_request_ = 0;
  bool gathered_ = false;
};

Generator::Generator(Backend& backend, const Gpt2Config& config, const GeneratorOptions& options)
    : engine_(std::make_unique<Engine>(backend, config, options)) {}

Generator::Generator(Backend& backend, const Gpt2Weights& weights, const GeneratorOptions& options)
    : Generator(backend, weights.config, options) {
  set_weights(weights);
}

Generator::~Generator() = default;

void Generator::set_weights(const std::function<Tensor(const Gpt2Parameter&)>& locate) {
  engine_->has_weights = false;
  engine_->clear_cache();
  engine_->model.set_weights(locate);
  engine_->has_weights = true;
}

void Generator::set_weights(Gpt2& model) {
  require(model.config().vocabulary == engine_->config.vocabulary &&
              model.config().layers == engine_->config.layers,
          "the model's vocabulary or layers differ from those that the generator was made for");
  set_weights([&](const Gpt2Parameter& parameter) {
    const Tensor padded = model.parameters().master(parameter.name).value();
    return parameter.shape.size() == 1 ? padded : padded.slice_rows(0, parameter.shape[0]);
  });
}

void Generator::set_weights(const Gpt2Weights& weights) {
  Buffer<float> staged;
  set_weights([&](const Gpt2Parameter& parameter) {
    const std::vector<float> values = weights.floats(parameter);
    if (staged.size() < values.size()) {
      engine_->backend.synchronize();
      staged = Buffer<float>(engine_->backend, values.size());
    }
    staged.upload(values);
    const int64_t cols = parameter.shape.back();
    return Tensor::of(staged.data(), std::ssize(values) / cols, cols);
  });
  engine_->backend.synchronize();
}

void Generator::generate(const GenerationBatch& batch) {
  if (batch.count != 0) engine_->run(batch);
}

std::vector<HostResult> Generator::generate(std::span<const HostRequest> requests) {
  generate(engine_->staging.upload(requests, engine_->config.positions));
  return engine_->staging.download();
}

std::vector<float> Generator::next_logits(std::span<const int32_t> prompt) {
  // Scoring any one token after the prompt computes the logits, and leaves the drafts as they were.
  require(!prompt.empty() && std::ssize(prompt) < engine_->config.positions,
          "logits need a prompt of 1 to {} tokens, not {}", engine_->config.positions - 1, prompt.size());
  HostRequest scored{{prompt.begin(), prompt.end()}, {.score_from = static_cast<int32_t>(prompt.size())}};
  scored.prompt.push_back(0);
  generate({&scored, 1});
  return engine_->last_logits();
}

void Generator::clear_cache() { engine_->clear_cache(); }
void Generator::forget_drafts() { engine_->forget_drafts(); }
const GeneratorCounts& Generator::counts() const { return engine_->counts; }
const GeneratorOptions& Generator::options() const { return engine_->options; }

}  // namespace throng

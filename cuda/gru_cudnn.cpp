#include "cuda/gru_cudnn.hpp"

#ifdef THRONG_HAS_CUDNN

#include <cuda_fp16.h>
#include <cudnn.h>

#include <algorithm>
#include <numeric>

#include "cuda/backend.hpp"

#define THRONG_CUDNN_CHECK(call) check_cudnn((call), #call)

namespace throng::cuda {
namespace {

constexpr int kLayers = 2;
/// Tensor cores need rows of a multiple of eight halves, so the embedding is padded with zeros.
constexpr int kAlignment = 8;

void check_cudnn(cudnnStatus_t status, std::string_view call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  cudaGetLastError();  // A refused launch must not be blamed on the next one.
  fail("{} gave {}", call.substr(0, call.find('(')), cudnnGetErrorString(status));
}

template <class Object>
std::shared_ptr<Object> create(cudnnStatus_t (*make)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  check_cudnn(make(&object), "starting cuDNN");
  return {object, destroy};
}

auto make_tensor_descriptor() { return create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor); }

std::vector<__half> to_halves(const float* values, int64_t rows, int64_t cols, int64_t padded_cols) {
  std::vector<__half> halves(rows * padded_cols, __float2half(0.0F));
  for (int64_t i = 0; i < rows * cols; ++i)
    halves[i / cols * padded_cols + i % cols] = __float2half(values[i]);
  return halves;
}

}  // namespace

class CudnnGru::State {
 public:
  State(CudaBackend& backend, const ClassifierWeights& weights, std::span<const LabelledSentence> sentences,
        const CudnnGruMode& mode)
      : backend_(backend),
        hidden_(weights.shape.hidden),
        inputs_(round_up(weights.shape.embedding, kAlignment)),
        count_(static_cast<int>(sentences.size())),
        order_(count_) {
    THRONG_CUDNN_CHECK(cudnnSetStream(handle_.get(), backend.stream()));
    describe_network(mode);
    upload_weights(weights);
    upload_sentences(weights, sentences, mode.padded);

    const std::array extents = {kLayers * kGruDirections, count_, hidden_};
    const std::array strides = {count_ * hidden_, hidden_, 1};
    THRONG_CUDNN_CHECK(
        cudnnSetTensorNdDescriptor(state_layout_.get(), CUDNN_DATA_HALF, 3, extents.data(), strides.data()));
    finals_ = Buffer<__half>(backend, static_cast<size_t>(extents[0]) * strides[0]);
    size_t work_bytes = 0;
    size_t reserve_bytes = 0;
    THRONG_CUDNN_CHECK(cudnnGetRNNTempSpaceSizes(handle_.get(), network_.get(), CUDNN_FWD_MODE_INFERENCE,
                                                 input_layout_.get(), &work_bytes, &reserve_bytes));
    workspace_ = Buffer<std::byte>(backend, work_bytes);
  }

  void run() {
    // Null initial states are zeros. A GRU has no cell state, and inference needs no reserve space.
    THRONG_CUDNN_CHECK(cudnnRNNForward(
        handle_.get(), network_.get(), CUDNN_FWD_MODE_INFERENCE, lengths_.data(), input_layout_.get(),
        input_.data(), output_layout_.get(), output_.data(), state_layout_.get(), nullptr, finals_.data(),
        state_layout_.get(), nullptr, nullptr, weights_.bytes(), weights_.data(), workspace_.bytes(),
        workspace_.data(), 0, nullptr));
  }

  [[nodiscard]] std::vector<float> finals() const {
    const size_t top_size = finals_.size() / kLayers;
    const std::vector<__half> top = finals_.download(finals_.size() - top_size, top_size);
    std::vector<float> values(top_size);
    for (size_t i = 0; i < top_size; ++i) {
      const size_t direction = i / hidden_ / count_;
      const size_t sentence = order_[i / hidden_ % count_];
      values[(sentence * kGruDirections + direction) * hidden_ + i % hidden_] = __half2float(top[i]);
    }
    return values;
  }

 private:
  void describe_network(const CudnnGruMode& mode) {
    constexpr std::array kAlgorithms = {CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_ALGO_PERSIST_STATIC,
                                        CUDNN_RNN_ALGO_PERSIST_DYNAMIC};
    THRONG_CUDNN_CHECK(cudnnSetDropoutDescriptor(no_dropout_.get(), handle_.get(), 0.0F, nullptr, 0, 0));
    THRONG_CUDNN_CHECK(
        cudnnSetRNNDescriptor_v8(network_.get(), kAlgorithms[static_cast<int>(mode.algorithm)], CUDNN_GRU,
                                 CUDNN_RNN_DOUBLE_BIAS, CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                                 CUDNN_DATA_HALF, mode.half_sums ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT,
                                 CUDNN_TENSOR_OP_MATH, inputs_, hidden_, hidden_, kLayers, no_dropout_.get(),
                                 mode.padded ? CUDNN_RNN_PADDED_IO_ENABLED : CUDNN_RNN_PADDED_IO_DISABLED));
    if (mode.algorithm == CudnnGruMode::Algorithm::kPersistentDynamic) {
      THRONG_CUDNN_CHECK(cudnnBuildRNNDynamic(handle_.get(), network_.get(), count_));
    }
  }

  /// cuDNN numbers a direction's maps as PyTorch orders them: three from the input, then three from the
  /// state.
  void upload_weights(const ClassifierWeights& weights) {
    size_t bytes = 0;
    THRONG_CUDNN_CHECK(cudnnGetRNNWeightSpaceSize(handle_.get(), network_.get(), &bytes));
    weights_ = Buffer<std::byte>(backend_, bytes);
    const auto matrix_layout = make_tensor_descriptor();
    const auto bias_layout = make_tensor_descriptor();
    const auto upload = [&](void* to, const std::vector<__half>& values) {
      require(to != nullptr, "cuDNN has no place for one of the weights");
      backend_.upload(to, values.data(), values.size() * sizeof(__half));
    };
    for (int sweep = 0; sweep < kLayers * kGruDirections; ++sweep) {
      const ClassifierWeights::Layer& layer = weights.layers[sweep / kGruDirections];
      for (int id = 0; id < 2 * kGruGates; ++id) {
        void* matrix = nullptr;
        void* bias = nullptr;
        THRONG_CUDNN_CHECK(cudnnGetRNNWeightParams(handle_.get(), network_.get(), sweep, bytes,
                                                   weights_.data(), id, matrix_layout.get(), &matrix,
                                                   bias_layout.get(), &bias));
        const Affine& map = id < kGruGates ? layer.input : layer.recurrent;
        const int64_t cols = std::ssize(map.weight) / std::ssize(map.bias);
        const int64_t row = (sweep % kGruDirections * kGruGates + id % kGruGates) * hidden_;
        const bool from_embedding = &map == &weights.layers[0].input;
        upload(matrix, to_halves(&map.weight[row * cols], hidden_, cols, from_embedding ? inputs_ : cols));
        upload(bias, to_halves(&map.bias[row], 1, hidden_, hidden_));
      }
    }
  }

  /// Both layouts go by position, and then by sentence, longest first.
  void upload_sentences(const ClassifierWeights& weights, std::span<const LabelledSentence> sentences,
                        bool padded) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, std::greater{}, [&](int index) { return sentences[index].tokens.size(); });
    std::vector<int32_t> lengths;
    for (const int index : order_) lengths.push_back(static_cast<int32_t>(sentences[index].tokens.size()));
    require(!lengths.empty() && lengths.back() > 0, "the cuDNN baseline takes no empty batch or sentence");

    const std::vector<__half> table =
        to_halves(weights.embedding.data(), weights.shape.vocabulary, weights.shape.embedding, inputs_);
    std::vector<__half> input;
    for (int position = 0; position < lengths[0]; ++position) {
      for (int rank = 0; rank < count_ && (padded || position < lengths[rank]); ++rank) {
        const int64_t token = position < lengths[rank] ? sentences[order_[rank]].tokens[position] : 0;
        input.insert(input.end(), table.begin() + token * inputs_, table.begin() + (token + 1) * inputs_);
      }
    }
    input_ = Buffer<__half>(backend_, input);
    output_ = Buffer<__half>(backend_, input.size() / inputs_ * kGruDirections * hidden_);
    lengths_ = Buffer<int32_t>(backend_, lengths);
    const auto layout =
        padded ? CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
    THRONG_CUDNN_CHECK(cudnnSetRNNDataDescriptor(input_layout_.get(), CUDNN_DATA_HALF, layout, lengths[0],
                                                 count_, inputs_, lengths.data(), nullptr));
    THRONG_CUDNN_CHECK(cudnnSetRNNDataDescriptor(output_layout_.get(), CUDNN_DATA_HALF, layout, lengths[0],
                                                 count_, kGruDirections * hidden_, lengths.data(), nullptr));
  }

  CudaBackend& backend_;
  int hidden_;
  int inputs_;
  int count_;
  std::vector<int> order_;
  std::shared_ptr<cudnnContext> handle_ = create(cudnnCreate, cudnnDestroy);
  std::shared_ptr<cudnnDropoutStruct> no_dropout_ =
      create(cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor);
  std::shared_ptr<cudnnRNNStruct> network_ = create(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);
  std::shared_ptr<cudnnRNNDataStruct> input_layout_ =
      create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
  std::shared_ptr<cudnnRNNDataStruct> output_layout_ =
      create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
  std::shared_ptr<cudnnTensorStruct> state_layout_ = make_tensor_descriptor();
  Buffer<std::byte> weights_;
  Buffer<std::byte> workspace_;
  Buffer<int32_t> lengths_;
  Buffer<__half> input_;
  Buffer<__half> output_;
  Buffer<__half> finals_;  ///< [layer][direction][sentence][unit]
};

CudnnGru::CudnnGru(Backend& backend, const ClassifierWeights& weights,
                   std::span<const LabelledSentence> sentences, const CudnnGruMode& mode)
    : state_(std::make_unique<State>(dynamic_cast<CudaBackend&>(backend), weights, sentences, mode)) {}

CudnnGru::~CudnnGru() = default;
void CudnnGru::run() { state_->run(); }
std::vector<float> CudnnGru::finals() const { return state_->finals(); }

std::vector<CudnnGruMode> CudnnGruMode::all() {
  std::vector<CudnnGruMode> modes;
  for (const auto kind :
       {Algorithm::kStandard, Algorithm::kPersistentStatic, Algorithm::kPersistentDynamic}) {
    for (int options = 0; options < 4; ++options) modes.push_back({kind, options % 2 == 1, options / 2 == 1});
  }
  return modes;
}

std::string CudnnGruMode::name() const {
  constexpr std::array kNames = {"standard", "persistent", "dynamic persistent"};
  return fmt::format("{}, {} sums, {}", kNames[static_cast<int>(algorithm)], half_sums ? "fp16" : "fp32",
                     padded ? "padded" : "packed");
}

}  // namespace throng::cuda

#endif

// Vector environments, and the arrays that pass to and from them.
#include <nanobind/ndarray.h>

#include <array>

#include "python/bindings.hpp"

namespace throng::python {
namespace {

using namespace nb::literals;
using ActionView = nb::ndarray<nb::ro, nb::c_contig>;

enum class Arrays : uint8_t { kNumpy, kTorch, kDlpack };

Arrays arrays_named(const std::string& name) {
  require(name == "numpy" || name == "torch" || name == "dlpack",
          "arrays must be numpy, torch or dlpack, not \"{}\"", name);
  return name == "numpy" ? Arrays::kNumpy : name == "torch" ? Arrays::kTorch : Arrays::kDlpack;
}

/// Python's views of a frame. They share its memory, and keep it alive.
class Views {
 public:
  Views(const outside::Frame& frame, Arrays arrays)
      : frame_(frame), arrays_(arrays), others_(owner_of(frame.other_memory)) {}

  [[nodiscard]] nb::object observations() const {
    return view(frame_.observations, frame_.shape.observations, owner_of(frame_.observation_memory));
  }
  [[nodiscard]] nb::object masks() const { return view(frame_.masks, frame_.shape.actions, others_); }
  template <class T>
  [[nodiscard]] nb::object column(T* data) const {
    return view(data, 0, others_);
  }

 private:
  using Memory = std::shared_ptr<std::byte>;

  static nb::capsule owner_of(const Memory& memory) {
    return {new Memory(memory), [](void* share) noexcept { delete static_cast<Memory*>(share); }};
  }

  /// A `width` of zero gives a vector.
  template <class T>
  nb::object view(T* data, size_t width, nb::handle owner) const {
    const std::array<size_t, 2> shape = {static_cast<size_t>(frame_.shape.environments), width};
    const int device = frame_.device == Device::kCuda ? nb::device::cuda::value : nb::device::cpu::value;
    const auto as = [&]<class Framework>() {
      nb::object array = nb::ndarray<Framework>(data, width > 0 ? 2 : 1, shape.data(), owner, nullptr,
                                                nb::dtype<T>(), device)
                             .cast();
      if (!array.is_valid()) throw nb::python_error();
      return array;
    };
    if (arrays_ == Arrays::kNumpy) return as.template operator()<nb::numpy>();
    if (arrays_ == Arrays::kTorch) return as.template operator()<nb::pytorch>();
    return as.template operator()<nb::array_api>();
  }

  const outside::Frame& frame_;
  Arrays arrays_;
  nb::capsule others_;
};

outside::Element element_of(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  using outside::Element;
  const auto code = static_cast<Code>(type.code);
  const bool whole = code == Code::Int || code == Code::UInt || code == Code::Bool;
  if (whole && type.bits == 8) return Element::kByte;
  if (whole && type.bits == 32) return Element::kInt32;
  if (whole && type.bits == 64) return Element::kInt64;
  if (code == Code::Float && type.bits == 32) return Element::kFloat32;
  if (code == Code::Float && type.bits == 64) return Element::kFloat64;
  throw nb::type_error("actions must be booleans, integers of 8, 32 or 64 bits, or floats of 32 or 64 bits");
}

outside::Actions actions_of(nb::handle given) {
  ActionView view;
  const bool is_array = !nb::isinstance<nb::list>(given) && !nb::isinstance<nb::tuple>(given);
  if (!nb::try_cast(is_array ? nb::borrow(given) : nb::module_::import_("numpy").attr("asarray")(given),
                    view) ||
      !view.is_valid()) {
    throw nb::type_error(
        fmt::format("actions must be a list, or an array of numbers that needs no gradient, not this {}",
                    nb::inst_name(given).c_str())
            .c_str());
  }
  const bool on_host =
      view.device_type() == nb::device::cpu::value || view.device_type() == nb::device::cuda_host::value;
  require(on_host || (view.device_type() == nb::device::cuda::value && view.device_id() == 0),
          "the actions must be on the CPU or on the first visible GPU");
  return {{view.data(), element_of(view.dtype())},
          {view.shape_ptr(), view.shape_ptr() + view.ndim()},
          on_host ? Device::kCpu : Device::kCuda,
          held(view)};
}

class Environments {
 public:
  Environments(const TaskChoice& choice, const Words& settings, int count, bool same_step,
               const std::string& arrays, const std::string& device)
      : arrays_(arrays_named(arrays)), engine_(released([&] {
          const auto restart = same_step ? outside::Restart::kSameStep : outside::Restart::kNextStep;
          return open_environments(open_backend(device), choice, settings,
                                   {count, restart, arrays_ == Arrays::kNumpy});
        })) {}

  nb::object reset(uint64_t seed) {
    const outside::Frame frame = released([&] { return engine_->reset(seed); });
    const Views views(frame, arrays_);
    return nb::make_tuple(views.observations(), views.masks(), views.column(frame.users));
  }

  nb::object step(nb::handle given) {
    const outside::Actions actions = actions_of(given);
    const outside::Frame frame = released([&] { return engine_->step(actions); });
    const Views views(frame, arrays_);
    return nb::make_tuple(views.observations(), views.column(frame.rewards), views.column(frame.terminated),
                          views.column(frame.truncated), views.masks(), views.column(frame.users),
                          views.column(frame.successes), views.column(frame.strict_successes));
  }

  [[nodiscard]] outside::VectorEnvironment& engine() const { return *engine_; }

 private:
  Arrays arrays_;
  std::unique_ptr<outside::VectorEnvironment> engine_;
};

}  // namespace

outside::Policy python_policy(const nb::callable& act, const std::string& arrays, int batch) {
  const Arrays kind = arrays_named(arrays);
  return {[act = held(act), kind](const outside::Frame& frame) {
            const nb::gil_scoped_acquire gil;
            const Views views(frame, kind);
            return actions_of((*act)(views.observations(), views.masks()));
          },
          batch, kind == Arrays::kNumpy};
}

void bind_environments(nb::module_& module) {
  using outside::Spaces;
  nb::class_<Spaces>(module, "Spaces")
      .def_ro("observations", &Spaces::observations)
      .def_ro("highest_observation", &Spaces::highest_observation)
      .def_ro("actions", &Spaces::actions)
      .def_ro("several_actions", &Spaces::several_actions)
      .def_ro("users", &Spaces::users);
  nb::class_<Environments>(module, "Environments")
      .def(nb::init<const TaskChoice&, const Words&, int, bool, const std::string&, const std::string&>(),
           "choice"_a, "settings"_a, "count"_a, "same_step"_a, "arrays"_a, "device"_a)
      .def("reset", &Environments::reset, "seed"_a,
           nb::sig("def reset(self, seed: int) -> tuple[typing.Any, ...]"))
      .def("step", &Environments::step, "actions"_a.none(),
           nb::sig("def step(self, actions: object) -> tuple[typing.Any, ...]"))
      .def_prop_ro("spaces", [](const Environments& self) { return self.engine().spaces(); })
      .def_prop_ro("device",
                   [](const Environments& self) { return device_name(self.engine().backend().device()); })
      .def_prop_rw(
          "shares", [](const Environments& self) { return self.engine().shares(); },
          [](Environments& self, const std::vector<double>& shares) { self.engine().set_shares(shares); });
}

}  // namespace throng::python

// What the parts of the module `throng._core` share. python/throng gives it its public face.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/polling.hpp"
#include "experiments/task_choice.hpp"

namespace throng::python {

namespace nb = nanobind;

/// Raises in the engine what Python's signal handlers raise, such as `KeyboardInterrupt`.
void check_signals();

/// Calls the engine with the GIL released, and so that Ctrl-C stops it.
template <class Call>
auto released(const Call& call) {
  const nb::gil_scoped_release release;
  const Polling polling(check_signals);
  return call();
}

/// For the engine, which copies and drops what it holds without the GIL.
template <class T>
std::shared_ptr<const T> held(T object) {
  return {new T(std::move(object)), [](const T* pointer) {
            const nb::gil_scoped_acquire gil;
            delete pointer;
          }};
}

std::shared_ptr<Backend> open_backend(const std::string& device);

/// `act` takes observations and masks as `arrays`: "numpy", "torch" or "dlpack".
outside::Policy python_policy(const nb::callable& act, const std::string& arrays, int batch);

void bind_environments(nb::module_& module);

}  // namespace throng::python

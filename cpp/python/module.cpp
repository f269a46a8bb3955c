// The module `throng._core`: errors, users, experiments, tests, scorers and the bandit.
#include "core/version.hpp"
#include "data/folders.hpp"
#include "data/shipped.hpp"
#include "experiments/assessment.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/launch.hpp"
#include "experiments/scoring.hpp"
#include "multiwoz/output.hpp"
#include "outside/bandit.hpp"
#include "python/bindings.hpp"

namespace throng::python {
namespace {

using namespace nb::literals;
using MaybePath = std::optional<Path>;

void raise(PyObject* type, const std::string& message) {
  // A message may quote a file that is not UTF-8.
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  PyErr_SetObject(type, text.ptr());
}

void translate(const std::exception_ptr& thrown, void* error_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    raise(PyExc_KeyboardInterrupt, "the run is saved; pass resume=True to go on");
  } catch (const Error& error) {
    raise(static_cast<PyObject*>(error_type), error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    raise(static_cast<PyObject*>(error_type), error.what());
  }
}

outside::UserAnswer answer_of(nb::handle reply, const std::string& user) {
  if (reply.is_none()) return {};
  if (std::string sentence; nb::try_cast(reply, sentence)) return {sentence, {}};
  if (std::pair<std::string, std::string> both; nb::try_cast(reply, both)) return {both.second, both.first};
  throw nb::type_error(
      fmt::format("the user \"{}\" must reply with a sentence, an act and a sentence, or None, not {}", user,
                  nb::repr(reply).c_str())
          .c_str());
}

void make_user(outside::User* self, const std::string& name, const nb::callable& respond, bool gives_acts,
               const std::string& version) {
  const auto answer = [name, respond = held(respond)](const std::vector<outside::UserPrompt>& prompts) {
    const nb::gil_scoped_acquire gil;
    nb::list fields;
    for (const outside::UserPrompt& prompt : prompts) {
      fields.append(nb::make_tuple(prompt.constraints, prompt.booking, prompt.second_choices, prompt.requests,
                                   prompt.history, prompt.system_act, prompt.asked, prompt.seed));
    }
    const nb::object replies = (*respond)(fields);
    if (nb::isinstance<nb::str>(replies))
      throw nb::type_error("a user must return a reply for each prompt, not one str");
    std::vector<outside::UserAnswer> answers;
    for (const nb::handle reply : replies) answers.push_back(answer_of(reply, name));
    return answers;
  };
  new (self) outside::User{name, answer, gives_acts, version};
}

void make_choice(TaskChoice* self, const Path& task, const Words& users,
                 const std::vector<outside::User>& outside_users, const MaybePath& data,
                 const MaybePath& classifier, const MaybePath& models) {
  new (self) TaskChoice{task,
                        users,
                        outside_users,
                        data_folder(data.value_or("")),
                        classifier.value_or(""),
                        models.value_or("")};
}

std::string run(const Path& config, const Words& overrides, const Path& out, bool resume,
                const std::vector<outside::User>& users, const MaybePath& data, const std::string& device) {
  const RunRequest request{config, overrides, out, resume, data_folder(data.value_or("")), users};
  return released([&] { return read_text(launch(*open_backend(device), request).results_file()); });
}

std::pair<std::string, Words> evaluate(const TaskChoice& choice, const nb::object& policy, int dialogues,
                                       int64_t seed, const std::string& goals, bool transcribe, bool language,
                                       bool convlab_faults, const std::string& hearing,
                                       const std::string& dtype, const std::string& arrays, int batch,
                                       const std::string& device) {
  AssessmentRequest request{choice,         {},      {},   dialogues, seed, transcribe, language, goals,
                            convlab_faults, hearing, dtype};
  if (nb::callable act; nb::try_cast(policy, act)) {
    request.outside_policy = python_policy(act, arrays, batch);
  } else if (Path name; nb::try_cast(policy, name)) {
    request.policy = name;
  } else {
    throw nb::type_error("a policy must be a function, a name or a path");
  }
  Assessment result = released([&] { return assess(open_backend(device), request); });
  return {std::move(result.json), std::move(result.transcripts)};
}

std::string score(const Path& predictions, const std::string& scorer, const std::string& split,
                  bool gold_state, bool correct_times, const MaybePath& states, const MaybePath& references,
                  const MaybePath& corpus, const std::vector<Path>& split_files, const MaybePath& data) {
  const ScoringRequest request{{data_folder(data.value_or("")), corpus.value_or(""), split_files, split},
                               predictions,
                               scorer,
                               states.value_or(""),
                               references.value_or(""),
                               gold_state,
                               correct_times};
  return released([&] {
    const Scoring scoring = score_predictions(request);
    return scores_json(scoring.scores, scoring.corpus);
  });
}

void bind_bandit(nb::module_& module) {
  using outside::Bandit;
  using Verdict = Curriculum::Verdict;
  nb::class_<Verdict>(module, "Verdict")
      .def_ro("is_best", &Verdict::is_best, "The weights just tested are the ones to keep.")
      .def_ro("reset", &Verdict::reset, "The learner should empty its replay and explore again.")
      .def_ro("moved_on", &Verdict::moved_on, "The sequential strategy has finished with a user.");
  nb::class_<Bandit>(module, "Bandit")
      .def(nb::init<const Words&, const std::string&, const Words&>(), "users"_a, "strategy"_a, "settings"_a)
      .def("observe", &Bandit::observe, "success"_a, "played"_a)
      .def("probabilities", &Bandit::probabilities)
      .def("state", &Bandit::state)
      .def("restore", &Bandit::restore, "state"_a);
}

void bind(nb::module_& module) {
  // A user that refers to its own environments is a cycle which the collector cannot see.
  nb::set_leak_warnings(false);
  const nb::object error = nb::steal(PyErr_NewExceptionWithDoc(
      "throng._core.Error", "A failure that the caller can act on. The message names its cause.",
      PyExc_RuntimeError, nullptr));
  module.attr("Error") = error;
  nb::register_exception_translator(translate, error.ptr());

  nb::class_<outside::User>(module, "User")
      .def("__init__", make_user, "name"_a, "respond"_a, "gives_acts"_a, "version"_a);
  nb::class_<TaskChoice>(module, "TaskChoice")
      .def("__init__", make_choice, "task"_a, "users"_a, "outside_users"_a, "data"_a, "classifier"_a,
           "models"_a);
  module.def("version", version);
  module.def("shipped_folder", shipped_folder,
             "The folder of the configs, tasks and baselines that come with Throng.");
  module.def("run", run, "config"_a, "overrides"_a, "out"_a, "resume"_a, "users"_a, "data"_a, "device"_a);
  module.def("evaluate", evaluate, "choice"_a, "policy"_a, "dialogues"_a, "seed"_a, "goals"_a, "transcribe"_a,
             "language"_a, "convlab_faults"_a, "hearing"_a, "dtype"_a, "arrays"_a, "batch"_a, "device"_a);
  module.def("score", score, "predictions"_a, "scorer"_a, "split"_a, "gold_state"_a, "correct_times"_a,
             "states"_a, "references"_a, "corpus"_a, "split_files"_a, "data"_a);
  module.def("bleu", corpus_bleu, "hypotheses"_a, "references"_a, nb::call_guard<nb::gil_scoped_release>(),
             "SacreBLEU's default corpus BLEU, from 0 to 100, with one reference for each hypothesis.");
  bind_bandit(module);
  bind_environments(module);
}

}  // namespace

void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

std::shared_ptr<Backend> open_backend(const std::string& device) {
  require(device == "auto" || device == "cpu" || device == "cuda",
          "the device must be auto, cuda or cpu, not \"{}\"", device);
  if (device != "auto") return make_backend(device == "cpu" ? Device::kCpu : Device::kCuda);
  std::shared_ptr<Backend> backend = make_backend(Device::kAuto);
  fmt::print(stderr, "device: {} ({})\n", device_name(backend->device()), backend->description());
  return backend;
}

}  // namespace throng::python

NB_MODULE(_core, module) { throng::python::bind(module); }  // NOLINT

#include <fmt/core.h>

#include "cli/common.hpp"
#include "experiments/assessment.hpp"

namespace throng::cli {
namespace {

struct EvalOptions : CommonOptions {
  AssessmentRequest request;
  std::string transcripts;
  bool no_cache = false;
};

void eval(EvalOptions& options) {
  AssessmentRequest& request = options.request;
  request.data = options.data_folder();
  request.cached = !options.no_cache;
  request.transcribe = !options.transcripts.empty();
  require(!request.transcribe || !std::filesystem::exists(options.transcripts),
          "{} exists: choose another --transcripts", options.transcripts);
  require(!request.is_multiwoz() ||
              (request.classifier.empty() && request.models.empty() && request.cached && !request.language),
          "--classifier, --models, --no-cache and --language do not apply to --task multiwoz");
  const Assessment result = assess(options.open_backend(), request);
  if (request.transcribe) write_atomically(options.transcripts, join(result.transcripts, "\n") + "\n");
  fmt::print("{}", options.json ? result.json + "\n" : result.tables);
}

}  // namespace

void add_eval_command(CLI::App& app) {
  const auto options = std::make_shared<EvalOptions>();
  CLI::App& command = *app.add_subcommand("eval", "Test a policy against simulated users");
  command.add_option("--task", options->request.task, "restaurant, sample, multiwoz, or a task folder")
      ->capture_default_str();
  command.add_option("--goals", options->request.goals,
                     "For multiwoz: generated (the default), test, test-plain and so on");
  command
      .add_option("--policy", options->request.policy,
                  "A checkpoint file, rule or random; for multiwoz also tell-all, or a UBAR model's folder")
      ->required();
  command
      .add_option(
          "--hearing", options->request.hearing,
          "For a UBAR model: text (the default) counts an act only if the response has its placeholder; "
          "acts counts all")
      ->check(CLI::IsMember({"text", "acts"}));
  command.add_option("--dtype", options->request.dtype,
                     "For a UBAR model: fp32 (the default), or on a GPU bf16");
  command
      .add_option("--users", options->request.users,
                  "Names with commas between; by default all that need no training")
      ->delimiter(',');
  command.add_option("--dialogues", options->request.dialogues, "With each user")
      ->check(CLI::Range(1, AssessmentRequest::kMostDialogues))
      ->capture_default_str();
  command.add_option("--seed", options->request.seed)
      ->check(CLI::Range(int64_t{0}, int64_t{1} << 53))
      ->capture_default_str();
  command.add_option("--classifier", options->request.classifier,
                     "An act classifier; by default the policy's own, or the task's");
  command.add_option("--models", options->request.models,
                     "A config whose [models] sets the size and training of users' networks");
  command.add_flag("--no-cache", options->no_cache,
                   "Send every request through its network; the dialogues are the same");
  command.add_option("--transcripts", options->transcripts, "Save the dialogues to this new text file");
  command.add_flag("--language", options->request.language,
                   "Also measure the length and variety of what users say");
  options->add_to(command);
  command.callback([options] { eval(*options); });
}

}  // namespace throng::cli

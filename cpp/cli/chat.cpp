#include "cli/chat.hpp"

#include <unistd.h>

#include <iostream>

#include "chat/planning.hpp"
#include "chat/sitting.hpp"

namespace throng::cli {
namespace {

struct ChatOptions : CommonOptions {
  chat::SystemChoice system;
  bool show = false;
  int64_t seed = 0;
  std::string config;
  std::string folder;
  std::string rater;

  /// With `--json`, standard output is kept for the result.
  [[nodiscard]] std::ostream& screen() const { return json ? std::cerr : std::cout; }
};

/// Ends with the status that a shell reports after Ctrl-C, but with no message: nothing was lost.
void stop_if_interrupted() {
  constexpr int kInterrupted = 130;
  if (InterruptGuard::requested()) throw CLI::RuntimeError(kInterrupted);
}

void talk(const ChatOptions& options) {
  chat::SystemChoice choice = options.system;
  require(!choice.policy.empty(), "chat needs --policy, or the command plan or study");
  if (choice.task.empty())
    choice.task = !choice.is_scripted() && std::filesystem::is_directory(choice.policy) ? chat::kMultiwoz
                                                                                        : "restaurant";
  const auto backend = options.open_backend();
  const auto system = chat::open_system(*backend, choice, options.data_folder());
  fmt::print(stderr, "policy: {}\n", choice.policy);
  chat::Console console(STDIN_FILENO, options.screen());
  const chat::Dialogues dialogues = chat::talk(*system, console, options.seed, options.show);
  if (options.json) fmt::print("{}\n", chat::dialogues_json(dialogues));
  stop_if_interrupted();
}

void plan(const ChatOptions& options) {
  chat::Study::require_room(options.folder);
  const auto backend = options.open_backend();
  chat::Study::create(options.folder, chat::plan_study(*backend, options.config, options.data_folder()));
  const chat::Study study(options.folder);
  if (options.json) return fmt::print("{}\n", chat::plan_json(study.plan()));
  for (const chat::Rater& rater : study.plan().raters)
    fmt::print("{}: {} dialogues\n", rater.name, study.plan().items_of(rater));
  fmt::print(
      "\nEach rater runs `throng chat study {0} --rater NAME`, and `throng report {0}` totals the answers.\n",
      options.folder);
}

void sit(const ChatOptions& options) {
  const chat::Study study(options.folder);
  const int rater = study.rater_named(options.rater);
  const auto backend = options.open_backend();
  chat::Sitting sitting(study, rater, *backend, options.data_folder());
  chat::Console console(STDIN_FILENO, options.screen());
  sitting.run(console);
  if (options.json) fmt::print("{}\n", chat::progress_json(study, rater));
  stop_if_interrupted();
}

}  // namespace

void add_chat_command(CLI::App& app) {
  const auto options = std::make_shared<ChatOptions>();
  CLI::App& command = *app.add_subcommand("chat", "Talk to a system, or hold a blind study with people");
  const std::vector<CLI::Option*> of_talk = {
      command.add_option(
          "--policy", options->system.policy,
          "A checkpoint file, a UBAR model's folder, rule or random; for multiwoz also tell-all"),
      command.add_option(
          "--task", options->system.task,
          "restaurant (the default), sample, multiwoz (the default for UBAR), or a task folder"),
      command.add_flag("--show", options->show, "Show what the system heard, its state and its acts"),
      command.add_option("--seed", options->seed, "Decides which bookings succeed, and other chances")
          ->check(CLI::Range(int64_t{0}, int64_t{1} << 53)),
      command.add_option("--classifier", options->system.classifier,
                         "An act classifier; by default the policy's own, or the task's"),
      command.add_option("--dtype", options->system.dtype,
                         "For a UBAR model: fp32 (the default), or on a GPU bf16"),
      command.add_flag("--reversed-train-times", options->system.reversed_train_times,
                       "For a UBAR model whose training data counts trains as DAMD does")};
  options->add_to(command);
  command.require_subcommand(0, 1);

  CLI::App& planning = *command.add_subcommand("plan", "Deal a blind study's goals into a new folder");
  planning.add_option("config", options->config, "The raters, and the systems or users")->required();
  planning.add_option("--out", options->folder, "The study's folder")->required();
  options->add_to(planning);

  CLI::App& study = *command.add_subcommand("study", "Take part in a study, or go on with it");
  study.add_option("folder", options->folder, "The study's folder")->required();
  study.add_option("--rater", options->rater, "Your name in the study")->required();
  options->add_to(study);

  command.callback([options, of_talk, &planning, &study] {
    if (!planning.parsed() && !study.parsed()) return talk(*options);
    for (const CLI::Option* option : of_talk)
      require(option->empty(), "{} does not apply to a study", option->get_name());
    planning.parsed() ? plan(*options) : sit(*options);
  });
}

}  // namespace throng::cli

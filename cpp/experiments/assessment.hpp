// What `throng eval` does: one policy against some users of any task.
#pragma once

#include "experiments/task_choice.hpp"

namespace throng {

struct AssessmentRequest : TaskChoice {
  static constexpr int kMostDialogues = 100000000;

  std::string policy;                             ///< A checkpoint, or the name of a scripted policy.
  std::optional<outside::Policy> outside_policy;  ///< In place of that.
  int dialogues = 2000;                           ///< With each user.
  int64_t seed = 0;
  bool transcribe = false;
  bool language = false;
  // For multiwoz only.
  std::string goals;            ///< Empty for the default.
  bool convlab_faults = false;  ///< An outside policy sees and speaks as ConvLab-2's does.
  std::string hearing;          ///< For a UBAR model, as is the next; empty for the default.
  std::string dtype;
};

struct Assessment {
  std::string json;
  std::string tables;  ///< For a terminal.
  Words transcripts;   ///< By user, then by dialogue.
};

Assessment assess(const std::shared_ptr<Backend>& backend, const AssessmentRequest& request);
/// The part of `assess` for that task.
Assessment assess_multiwoz(const std::shared_ptr<Backend>& backend, const AssessmentRequest& request);

}  // namespace throng

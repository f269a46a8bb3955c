// A UBAR model from a Hugging Face folder, and its test against the multi-domain users.
#pragma once

#include "multidomain/transcript.hpp"
#include "nn/decode/generator.hpp"
#include "ubar/format.hpp"
#include "ubar/online_bridge.hpp"

namespace throng::ubar {

struct LoadedModel {
  Format format;
  std::unique_ptr<Generator> generator;

  /// Fails, naming the folder, unless it holds a GPT-2 with UBAR's tokens. `dtype` is `fp32` or `bf16`.
  static LoadedModel load(Backend& backend, const Path& folder, const std::string& dtype);
};

/// `acts` or `text`.
Hearing hearing_named(const std::string& name);

struct FolderTest {
  Path folder;
  std::string dtype;
  Hearing hearing;
  bool transcribe;
};

/// By user, then by dialogue.
struct Tested {
  multidomain::Verdicts verdicts;
  std::vector<std::vector<multidomain::Transcript>> transcripts;  ///< If they were asked for.
};

/// Replies are greedy, and the goals are those that any other system gets in the same trial.
Tested test_folder(Backend& backend, const multidomain::World& world, const Path& data_folder,
                   const multidomain::Trial& trial, const FolderTest& test);

}  // namespace throng::ubar

#pragma once

#include <memory>

#include "data/safetensors.hpp"
#include "dialogue/user_model.hpp"
#include "nn/sequicity/training.hpp"
#include "users/sequicity/lexis.hpp"

namespace throng::sequicity {

/// A config's `[models.sequicity]`.
struct Recipe {
  NetworkShape shape;
  Training training;
  int dialogues = 0;  ///< How many of the corpus's first dialogues are used; 0 is all.

  static Recipe read(const Settings& settings);
};

struct UserNetwork {
  Lexis lexis;
  NetworkShape shape;
  TensorFile weights;
  std::vector<Example> held_out;  ///< The turns that neither training nor validation saw.
  std::string signature;
  std::string description;
};

/// Splits the dialogues 9:1:1 in their order, and trains unless the cache folder has the result.
UserNetwork user_network(Backend& backend, const Schema& schema, std::span<const CorpusDialogue> corpus,
                         const Recipe& recipe);

/// `hears_own_act` is that of `Script`.
std::unique_ptr<UserModel> make_user(Backend& backend, const Task& task, SentenceBook& book,
                                     const UserNetwork& network, bool hears_own_act);

}  // namespace throng::sequicity

#include "bench/dialogues.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "data/archive.hpp"
#include "nn/gpt2_trainer.hpp"

namespace throng::bench {
namespace {

std::string belief_text(const Json& state) {
  std::string text;
  for (const auto& [domain, parts] : state.items()) {
    std::string slots;
    for (const Json& part : parts) {
      for (const auto& [slot, value] : part.items()) {
        if (value.is_string() && !value.get_ref<const std::string&>().empty() && value != "not mentioned")
          slots += fmt::format(" {} {}", slot, value.get<std::string>());
      }
    }
    if (!slots.empty()) text += fmt::format(" {}{}", domain, slots);
  }
  return text;
}

/// Each turn's user words, belief state, system acts and response, between markers and in lower case.
std::string dialogue_text(const Json& log) {
  std::string text;
  for (size_t turn = 0; turn + 1 < log.size(); turn += 2) {
    const Json& reply = log[turn + 1];
    const Json annotation = reply.value("dialog_act", Json::object());
    std::string acts;
    for (const auto& act : annotation.items()) acts += " " + act.key();
    text += fmt::format("<sos_u> {}<eos_u><sos_b>{}<eos_b><sos_a>{}<eos_a><sos_r> {}<eos_r>",
                        log[turn].at("text").get<std::string>(), belief_text(reply.at("metadata")), acts,
                        reply.at("text").get<std::string>());
  }
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

}  // namespace

std::vector<Tokens> read_dialogues(const Path& data, LanguageModel& model, size_t most) {
  const Path archive = data / "multiwoz21" / "MultiWOZ_2.1.zip";
  require(exists(archive), "{} is missing: run `throng data fetch`", archive.string());
  std::vector<AddedToken> markers;
  for (const char span : {'u', 'b', 'a', 'r'}) {
    for (const char* edge : {"sos", "eos"}) markers.push_back({fmt::format("<{}_{}>", edge, span)});
  }
  model.add_tokens(markers, 0);
  std::vector<Tokens> dialogues;
  // Each dialogue is taken and dropped as it is parsed, as the whole document would need a gigabyte.
  const auto take = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth != 1 || event != Json::parse_event_t::object_end) return true;
    if (dialogues.size() < most) {
      Tokens& tokens = dialogues.emplace_back(model.tokenizer.encode(dialogue_text(value.at("log"))));
      tokens.resize(std::min<size_t>(tokens.size(), model.weights.config.positions));
    }
    return false;
  };
  std::ignore = Json::parse(read_archive_member(archive, "MultiWOZ_2.1/data.json"), take);
  return dialogues;
}

PackedBatch mean_loss_batch(const std::vector<Tokens>& dialogues) {
  PackedBatch batch;
  for (const Tokens& tokens : dialogues) batch.add(tokens, std::vector(tokens.size(), 1.0F));
  std::ranges::fill(batch.target_weights, 1.0F / static_cast<float>(batch.targets.size()));
  return batch;
}

Gpt2Weights tuned(const Context& context, const Gpt2Weights& weights, std::span<const Tokens> dialogues,
                  float learning_rate) {
  const int64_t steps = context.sizes["tune"];
  const int64_t each = context.sizes["tune_batch"];
  require(steps > 0 && each > 0, "tune and tune_batch must be positive");
  Gpt2Trainer trainer(context.backend, context.dtype, weights, {.max_gradient_norm = 1},
                      each * weights.config.positions);
  for (int64_t step = 0; step < steps; ++step) {
    std::vector<Tokens> hand;
    for (int64_t i = 0; i < each; ++i) hand.push_back(dialogues[(step * each + i) % dialogues.size()]);
    trainer.accumulate(mean_loss_batch(hand), RandomKey::from_seed(step));
    trainer.update(learning_rate * std::min((step + 1.0F) / 10, 1 - static_cast<float>(step) / steps));
  }
  return trainer.model().weights();
}

}  // namespace throng::bench

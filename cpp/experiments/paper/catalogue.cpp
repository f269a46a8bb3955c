#include "experiments/paper/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "experiments/paper/results.hpp"

namespace throng::paper {
namespace {

using Kind = Strategy::Kind;

struct Item {
  const char* name;
  const char* systems;
  const char* users;  ///< Beyond those that the systems train with.
  bool curves = false;
  bool language = false;
};

constexpr const char* kSeven = "agen_t agen_r agen_g rnn_t rnn_r rnn gpt";

constexpr std::array<Item, 12> kItems = {{
    {"table_2", "agen_t agen_r rnn_t gpt gpt_il uniform_4 adaptive_4", kSeven},
    {"table_7", "crl_1 crl_2", ""},
    {"table_8", "agen_t agen_r rnn_t rnn_r gpt uniform_5 adaptive_5", kSeven},
    {"table_9", "agen_t rnn_t gpt uniform_3 adaptive_3", kSeven},
    {"table_11", "rnn_t rnn_r rnn gpt_rnn", "agen_t agen_r agen_g gpt gpt_il gpt_paper"},
    {.name = "table_12", .systems = "", .users = "rnn_t rnn_r rnn gpt_rnn", .language = true},
    {.name = "figure_1", .systems = "agen_t agen_r agen_g rnn_t rnn_r rnn", .users = "", .language = true},
    {"figure_2", "uniform_4 adaptive_4", "", true},
    {"figure_3", "uniform_4 adaptive_4", "", true},
    {"figure_4", "uniform_3 adaptive_3 uniform_5 adaptive_5", "", true},
    {"figure_5", "uniform_4 adaptive_4 no_exploration variant_1 variant_2 variant_3", "", true},
    {"figure_6", "uniform_4 adaptive_4 uniform_5 adaptive_5 uniform_8 adaptive_8", "", true},
}};

std::vector<Recipe> all_recipes() {
  const Words three = {"agen_t", "rnn_t", "gpt"};
  const Words four = {"agen_t", "agen_r", "rnn_t", "gpt"};
  const Words five = {"agen_t", "agen_r", "rnn_t", "rnn_r", "gpt"};
  const Words eight = {"agen_t", "agen_r", "rnn_t", "gpt", "gpt_at", "gpt_ar", "gpt_ag", "gpt_rand"};
  std::vector<Recipe> recipes;
  for (const char* role : kRoles) recipes.push_back({role, Kind::kSingle, {role}});
  for (const Words& users : {four, five, three, eight}) {
    recipes.push_back({fmt::format("uniform_{}", users.size()), Kind::kUniform, users});
    recipes.push_back({fmt::format("adaptive_{}", users.size()), Kind::kAdaptive, users, users == four});
  }
  recipes.insert(recipes.end(), {{"no_exploration", Kind::kNoExploration, four},
                                 {"variant_1", Kind::kVariant1, four},
                                 {"variant_2", Kind::kVariant2, four},
                                 {"variant_3", Kind::kVariant3, four},
                                 {"crl_1", Kind::kSequential, four},
                                 {"crl_2", Kind::kSequential, {"agen_r", "gpt", "agen_t", "rnn_t"}}});
  return recipes;
}

void add_words(std::set<std::string>& set, const char* words) {
  for (const std::string& word : split_at_spaces(words)) set.insert(word);
}

}  // namespace

int position_of(const Words& roles, const std::string& role) {
  return static_cast<int>(std::ranges::find(roles, role) - roles.begin());
}

Words all_items() {
  Words names;
  for (const Item& item : kItems) names.emplace_back(item.name);
  return names;
}

Needs needs_of(const Words& items) {
  Needs needs;
  std::set<std::string> systems;
  std::set<std::string> drawn;
  std::set<std::string> roles;
  for (const Item& item : kItems) {
    if (std::ranges::count(items, item.name) == 0) continue;
    add_words(systems, item.systems);
    if (item.curves) add_words(drawn, item.systems);
    add_words(roles, item.users);
    needs.language = needs.language || item.language;
  }
  for (const Recipe& recipe : all_recipes()) {
    if (!systems.contains(recipe.name)) continue;
    needs.systems.push_back(recipe);
    if (drawn.contains(recipe.name) && Strategy::is_bandit(recipe.kind))
      needs.short_systems.push_back(recipe);
    roles.insert(recipe.users.begin(), recipe.users.end());
  }
  std::ranges::copy_if(kRoles, std::back_inserter(needs.roles),
                       [&](const char* role) { return roles.contains(role); });
  return needs;
}

std::string uniform_twin(const Recipe& bandit) { return fmt::format("uniform_{}", bandit.users.size()); }

}  // namespace throng::paper

#include "experiments/paper/published.hpp"

#include <algorithm>
#include <map>

#include "experiments/statistics.hpp"

namespace throng::paper {
namespace {

constexpr std::array<std::string_view, 8> kColumns = {"agen_t", "agen_r", "rnn_t", "gpt",
                                                      "agen_g", "rnn_r",  "rnn",   "gpt_il"};

/// A row ends where the paper has no more of `kColumns`.
const std::map<std::string, std::vector<double>> kSuccess = {
    {"agen_t", {97.5, 54.0, 98.5, 78.0, 72.5, 92.5, 77.0}},
    {"agen_r", {96.0, 90.0, 98.5, 80.5, 97.5, 97.5, 82.0}},
    {"rnn_t", {30.5, 23.0, 99.0, 75.5, 35.5, 97.5, 84.0, 66.0}},
    {"rnn_r", {30.0, 23.0, 96.5, 68.5, 30.0, 93.5, 70.5, 56.0}},
    {"rnn", {20.0, 23.5, 73.0, 56.5, 20.0, 63.0, 77.0, 45.0}},
    {"gpt", {60.5, 51.5, 97.0, 82.0, 59.5, 94.0, 92.0}},
    {"gpt_rnn", {36.5, 38.0, 95.5, 80.5, 42.0, 94.0, 89.0, 61.0}},
    {"gpt_il", {97.5, 83.5, 94.5, 80.5, 97.5, 94.0, 82.5}},
    {"uniform_3", {97.5, 55.0, 96.0, 82.5, 82.0, 97.5, 87.0}},
    {"adaptive_3", {97.5, 55.5, 97.5, 82.5, 80.5, 97.0, 87.0}},
    {"uniform_4", {97.5, 89.0, 97.5, 82.5, 96.5, 96.0, 87.5}},
    {"adaptive_4", {97.5, 89.5, 97.0, 82.5, 96.5, 97.5, 90.0}},
    {"uniform_5", {97.5, 87.0, 97.0, 82.0, 96.5, 97.5, 87.0}},
    {"adaptive_5", {97.0, 89.0, 97.0, 82.5, 97.5, 97.5, 87.5}},
    {"crl_1_1", {97.5, 54.0, 98.5, 78.0}},
    {"crl_1_2", {97.0, 93.0, 97.0, 82.5}},
    {"crl_1_3", {95.0, 59.5, 97.0, 80.5}},
    {"crl_1_4", {75.5, 47.5, 96.0, 82.0}},
    {"crl_2_1", {96.0, 90.0, 98.5, 82.5}},
    {"crl_2_2", {97.5, 88.0, 97.0, 81.5}},
    {"crl_2_3", {96.5, 78.5, 97.0, 80.0}},
    {"crl_2_4", {97.5, 65.5, 95.0, 78.5}}};

const std::map<std::string, Language> kLanguage = {{"rnn_t", {0, 9.83, 192, 0.77, 1.51, 4.24}},
                                                   {"rnn_r", {0, 11.06, 346, 2.45, 9.59, 6.59}},
                                                   {"rnn", {0, 10.95, 205, 1.17, 3.14, 4.98}},
                                                   {"gpt_rnn", {0, 14.00, 262, 1.13, 3.53, 5.62}}};

}  // namespace

std::vector<double> published_successes(const std::string& system, const Words& users) {
  const auto row = kSuccess.find(system);
  if (row == kSuccess.end()) return {};
  std::vector<double> rates;
  for (const std::string& user : users) {
    const size_t column = std::ranges::find(kColumns, user) - kColumns.begin();
    if (column >= row->second.size()) return {};
    rates.push_back(row->second[column]);
  }
  return rates;
}

std::optional<double> published_success(const std::string& system, const Words& users) {
  const std::vector<double> rates = published_successes(system, users);
  return rates.empty() ? std::nullopt : std::optional(mean_of(rates));
}

std::optional<Language> published_language(const std::string& user) {
  return kLanguage.contains(user) ? std::optional(kLanguage.at(user)) : std::nullopt;
}

std::optional<double> published_share(const std::string& user) {
  return user == "agen_r" ? std::optional(45.1) : std::nullopt;
}

}  // namespace throng::paper

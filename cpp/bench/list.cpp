// The lists of cases and of benchmarks. Each entry is defined in a file of its own subject.
#include "bench/bench.hpp"
#include "bench/cases.hpp"

namespace throng::bench {

void add_layer_cases(std::vector<OpCase>& cases);
void add_transformer_cases(std::vector<OpCase>& cases);
void add_decoding_benchmarks(std::vector<Benchmark>& list);
void add_policy_cases(std::vector<OpCase>& cases);
void add_decoder_cases(std::vector<OpCase>& cases);
void add_attentive_cases(std::vector<OpCase>& cases);
Benchmark sequicity_benchmark();
OpCase gru_case();
OpCase multiwoz_loss_case();
void add_multiwoz_benchmarks(std::vector<Benchmark>& list);
Benchmark gpt2_training_benchmark();
Benchmark bigru_benchmark();
void add_training_benchmarks(std::vector<Benchmark>& list);
void add_neural_user_benchmarks(std::vector<Benchmark>& list);
void add_rlhf_benchmarks(std::vector<Benchmark>& list);
void add_stepping_benchmarks(std::vector<Benchmark>& list);

std::vector<OpCase> op_cases() {
  std::vector<OpCase> cases;
  add_layer_cases(cases);
  add_transformer_cases(cases);
  add_policy_cases(cases);
  cases.push_back(multiwoz_loss_case());
  cases.push_back(gru_case());
  add_decoder_cases(cases);
  add_attentive_cases(cases);
  return cases;
}

std::vector<Benchmark> benchmarks() {
  std::vector<Benchmark> list;
  for (const OpCase& op : op_cases()) list.push_back(benchmark_of(op));
  list.push_back(gpt2_training_benchmark());
  list.push_back(bigru_benchmark());
  list.push_back(sequicity_benchmark());
  add_training_benchmarks(list);
  add_neural_user_benchmarks(list);
  add_multiwoz_benchmarks(list);
  add_stepping_benchmarks(list);
  add_decoding_benchmarks(list);
  add_rlhf_benchmarks(list);
  return list;
}

}  // namespace throng::bench

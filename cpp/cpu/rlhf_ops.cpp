#include "cpu/rlhf_ops.hpp"

#include "rlhf/ops.hpp"

namespace throng::cpu {
namespace {

template <class Job>
void sum_items(const Job& job) {
  rlhf::Sums sums;
  for (int index = 0; index < job.count; ++index) sums.add(job.item(index));
  job.finish(sums);
}

class CpuRlhfOps final : public rlhf::Ops {
 public:
  void pair_loss(const rlhf::PairLoss& job) override { sum_items(job); }
  void token_credit(const rlhf::TokenCredit& job) override { sum_items(job); }
  void token_loss(const rlhf::TokenLoss& job) override { sum_items(job); }
};

}  // namespace

std::shared_ptr<rlhf::Ops> make_rlhf_ops() { return std::make_shared<CpuRlhfOps>(); }

}  // namespace throng::cpu

#include "cpu/online_ops.hpp"

#include "cpu/dialogues.hpp"
#include "ubar/online_ops.hpp"

namespace throng::cpu {
namespace {

using namespace ubar;

Talk& talk_of(const Seating& seating, int row) { return seating.talks[seating.seats[row].lane]; }

class CpuOnlineOps final : public OnlineOps {
 public:
  void open(const Opening& job) override {
    for_each_dialogue(job.seating.count, [&](int row) { job.open(talk_of(job.seating, row), row); });
  }
  void prompt(const Prompting& job) override {
    for_each_dialogue(job.seating.count, [&](int row) { job.write(row, 0, 1); });
  }
  void answer(const Answering& job) override {
    for_each_dialogue(job.seating.count, [&](int row) { job.answer(talk_of(job.seating, row), row); });
  }
};

}  // namespace

std::shared_ptr<OnlineOps> make_online_ops() { return std::make_shared<CpuOnlineOps>(); }

}  // namespace throng::cpu

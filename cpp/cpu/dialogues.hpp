#pragma once

namespace throng::cpu {

/// Shares out dialogues, whose lengths differ, among the threads.
template <class Body>
void for_each_dialogue(int count, const Body& body) {
  constexpr int kGrain = 64;
#pragma omp parallel for schedule(dynamic, kGrain) if (count > kGrain)
  for (int index = 0; index < count; ++index) body(index);
}

}  // namespace throng::cpu

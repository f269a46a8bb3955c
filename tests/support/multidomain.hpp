#pragma once

#include "multidomain/simulator.hpp"
#include "support/support.hpp"

namespace throng::multidomain {

/// For tests that need the simulator's data.
class WithWorld : public ::testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_DATA("convlab2");
    SKIP_WITHOUT_DATA("multiwoz21");
  }

  static const World& world() {
    static const World loaded = World::load(testing::data_path());
    return loaded;
  }
  static const Tables& tables() { return world().tables(); }
};

}  // namespace throng::multidomain

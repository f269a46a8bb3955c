#pragma once

namespace throng {

class NnOps {
 public:
  virtual ~NnOps() = default;
};

}  // namespace throng

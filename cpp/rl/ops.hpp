#pragma once

namespace throng {

class RlOps {
 public:
  virtual ~RlOps() = default;
};

}  // namespace throng

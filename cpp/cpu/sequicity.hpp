#pragma once

#include <memory>

#include "users/sequicity/script.hpp"

namespace throng::cpu {

std::unique_ptr<SequicityOps> make_sequicity_ops();

}  // namespace throng::cpu

#pragma once

#include <memory>

#include "core/backend.hpp"

namespace throng::cpu {

std::unique_ptr<Backend> make_backend();
std::unique_ptr<GruOps> make_gru_ops();
std::unique_ptr<DecodeOps> make_decode_ops();
std::unique_ptr<NnOps> make_nn_ops();
std::unique_ptr<RlOps> make_rl_ops();

}  // namespace throng::cpu

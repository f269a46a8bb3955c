#pragma once

#include "cli/common.hpp"

namespace throng::cli {

void add_chat_command(CLI::App& app);

}  // namespace throng::cli

#pragma once

#include "chat/study.hpp"

namespace throng::chat {

/// Reads a study's config, opens its systems or plays its users' dialogues, and deals the goals.
Plan plan_study(Backend& backend, const Path& config, const Path& data);

}  // namespace throng::chat

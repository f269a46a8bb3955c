// The figures of the RLHF paper, as its authors report them in the version that was under review.
#pragma once

#include <optional>
#include <string>

namespace throng::rlhf::exam {

constexpr const char* kCitation =
    "“Does Reinforcement Learning from Human Feedback Framework Still Work for Task-Oriented Dialogue "
    "Systems?”";

struct Scores;

/// From tables 1 and 2. Its figures against the simulator stand beside those of the main test.
std::optional<double> published(const Scores& scores, const std::string& system, const std::string& test,
                                const std::string& figure);

}  // namespace throng::rlhf::exam

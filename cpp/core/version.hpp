#pragma once

namespace throng {

/// The release number, such as "0.1.0".
const char* version();

}  // namespace throng

# Read by `find_package(throng)`. It defines the target `throng::throng`.

include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(nlohmann_json)
include(${CMAKE_CURRENT_LIST_DIR}/throng-targets.cmake)

find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(throng_tests ${test_sources})
target_include_directories(throng_tests PRIVATE .)
target_link_libraries(throng_tests PRIVATE throng_engine GTest::gmock GTest::gtest_main)
target_compile_options(throng_tests PRIVATE -O1)
set_source_files_properties(support/support.cpp PROPERTIES COMPILE_DEFINITIONS
  "THRONG_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";THRONG_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

# Tests with "Cuda" in their name carry the label `gpu`.
gtest_discover_tests(throng_tests TEST_FILTER "-*Cuda*" DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_LIST host_tests PROPERTIES LABELS host)
gtest_discover_tests(throng_tests TEST_FILTER "*Cuda*" DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_LIST gpu_tests PROPERTIES LABELS gpu)

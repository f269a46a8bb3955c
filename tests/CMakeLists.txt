find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(reference|install)/[^/]*$")
add_executable(throng_tests ${test_sources})
target_include_directories(throng_tests PRIVATE .)
target_link_libraries(throng_tests PRIVATE throng_engine GTest::gmock GTest::gtest_main)
target_compile_options(throng_tests PRIVATE -O1)
set_source_files_properties(support/support.cpp PROPERTIES COMPILE_DEFINITIONS
  "THRONG_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";THRONG_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

foreach(probe gpt2_probe rlhf_probe)
  add_executable(${probe} reference/${probe}.cpp)
  target_link_libraries(${probe} PRIVATE throng_engine)
endforeach()

# Tests with "Cuda" in their name carry the label `gpu`.
gtest_discover_tests(throng_tests TEST_FILTER "-*Cuda*" DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_LIST host_tests PROPERTIES LABELS host)
gtest_discover_tests(throng_tests TEST_FILTER "*Cuda*" DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_LIST gpu_tests PROPERTIES LABELS gpu)

# Scripts that compare Throng with PyTorch and transformers. THRONG_PYTHON, read when the tests run, names
# the interpreter; status 77 is a skip. A script with "cuda" in its name carries the label `gpu` too.
file(GLOB reference_scripts CONFIGURE_DEPENDS reference/*_test.py)
set(reference_environment
  THRONG_BINARY=${PROJECT_BINARY_DIR}/throng THRONG_BUILD_DIR=${PROJECT_BINARY_DIR}
  THRONG_CACHE=${PROJECT_BINARY_DIR}/test-cache PYTHONDONTWRITEBYTECODE=1
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1) # Without huge pages, a third of PyTorch's time goes on page faults.
foreach(script IN LISTS reference_scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME reference.${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND sh -c [[command -v "${THRONG_PYTHON:=python3}" || exit 77; exec "$THRONG_PYTHON" "$0"]] ${script})
  set_tests_properties(reference.${name} PROPERTIES
    ENVIRONMENT "${reference_environment}" SKIP_RETURN_CODE 77 LABELS reference)
  if(name MATCHES cuda)
    set_property(TEST reference.${name} APPEND PROPERTY LABELS gpu)
  endif()
endforeach()

# The Python package's tests, a file at a time.
file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
foreach(script IN LISTS python_tests)
  get_filename_component(name ${script} NAME_WE)
  if(THRONG_PYTHON_MODULE)
    add_test(NAME python.${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${script})
  else()
    add_test(NAME python.${name} COMMAND sh -c "echo 'needs THRONG_PYTHON_MODULE'; exit 77")
  endif()
  set_tests_properties(python.${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS python
    ENVIRONMENT "${reference_environment};PYTHONPATH=${PROJECT_BINARY_DIR}/python;OMP_NUM_THREADS=1")
  if(name MATCHES cuda)
    set_property(TEST python.${name} APPEND PROPERTY LABELS gpu)
  endif()
endforeach()

cmake_minimum_required(VERSION 3.22)
project(throng VERSION 0.1.0 LANGUAGES CXX)

option(THRONG_CUDA "Build the CUDA backend where nvcc is found" ON)
option(THRONG_TESTS "Build the tests" ON)
option(THRONG_PYTHON_MODULE "Build the Python package, which needs Python's headers and nanobind" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB cli_sources CONFIGURE_DEPENDS cpp/cli/*.cpp)
file(GLOB python_sources CONFIGURE_DEPENDS cpp/python/*.cpp)
list(REMOVE_ITEM host_sources ${cli_sources} ${python_sources})

add_library(throng_engine STATIC ${host_sources})
target_include_directories(throng_engine PUBLIC cpp)
target_include_directories(throng_engine SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(throng_engine PUBLIC EIGEN_DONT_PARALLELIZE)
target_link_libraries(throng_engine PUBLIC ${THRONG_HOST_LIBRARIES} ${CMAKE_DL_LIBS})
set_source_files_properties(cpp/data/shipped.cpp PROPERTIES COMPILE_DEFINITIONS
  "THRONG_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";THRONG_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
set_source_files_properties(cpp/core/version.cpp PROPERTIES
  COMPILE_DEFINITIONS THRONG_VERSION="${PROJECT_VERSION}")

# Lets the compiler vectorise loops that choose between two results, such as ReLU's.
file(GLOB cpu_sources cpp/cpu/*.cpp)
set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

if(THRONG_HAS_CUDA)
  file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu kernels/*.cu)
  target_sources(throng_engine PRIVATE ${device_sources})
  target_include_directories(throng_engine PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(throng_engine PUBLIC THRONG_HAS_CUDA)
  target_link_libraries(throng_engine PUBLIC CUDA::cudart CUDA::cublasLt)
  if(CUDNN_LIBRARY AND CUDNN_INCLUDE_DIR)
    target_compile_definitions(throng_engine PUBLIC THRONG_HAS_CUDNN)
    target_include_directories(throng_engine SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR})
    target_link_libraries(throng_engine PUBLIC ${CUDNN_LIBRARY})
  endif()
endif()

add_executable(throng ${cli_sources})
target_link_libraries(throng PRIVATE throng_engine CLI11::CLI11)

if(THRONG_PYTHON_MODULE)
  include(cmake/python.cmake)
endif()
include(cmake/install.cmake)

if(THRONG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

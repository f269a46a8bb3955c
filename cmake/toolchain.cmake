# Compilers and their flags. Sets THRONG_HAS_CUDA.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# AVX2 and FMA rather than -march=native: the binary then runs, with the same results, on any x86 server.
include(CheckCXXSourceRuns)
check_cxx_source_runs(
  "int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }" THRONG_AVX2)
set(host_flags -Wall -Wextra -Wshadow -fno-math-errno -fno-semantic-interposition)
if(THRONG_AVX2)
  list(APPEND host_flags -march=x86-64-v3)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>")

set(THRONG_HAS_CUDA OFF)
if(THRONG_CUDA)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Machine code for both, and PTX for later cards.
      set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
    endif()
    set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
    enable_language(CUDA)
    # CMake knows this flag only from 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_STANDARD_REQUIRED ON)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo>")
    # fmt 9 turns constexpr off under nvcc, but its C++20 checks of format strings need it.
    add_compile_definitions("$<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>")
    set(THRONG_HAS_CUDA ON)
  endif()
endif()
message(STATUS "Throng CUDA backend: ${THRONG_HAS_CUDA}")

# Libraries. `run` lists the Debian packages that hold them.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Boost REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(SIMDJSON_LIBRARY simdjson REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)

set(THRONG_HOST_LIBRARIES
  OpenMP::OpenMP_CXX fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus Eigen3::Eigen
  Boost::boost OpenSSL::Crypto CURL::libcurl LibArchive::LibArchive ${PCRE2_LIBRARY} ${CSV_LIBRARY}
  ${SIMDJSON_LIBRARY} ${UTF8PROC_LIBRARY} ${DNNL_LIBRARY})

if(THRONG_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  # cuDNN is a baseline for benchmarks and tests; the engine runs without it.
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()

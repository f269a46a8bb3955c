# What `cmake --install` and a wheel hold. cpp/data/shipped.cpp finds `share/throng` from the binaries' places.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The CUDA toolkit's libraries are seldom where the loader looks.
set_target_properties(throng PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  set(command_folder ${SKBUILD_SCRIPTS_DIR})
  set(shipped_folder ${SKBUILD_DATA_DIR}/share/throng)
else()
  set(command_folder bin)
  set(shipped_folder share/throng)
endif()
install(TARGETS throng RUNTIME DESTINATION ${command_folder})
install(DIRECTORY configs tasks benchmarks DESTINATION ${shipped_folder} PATTERN __pycache__ EXCLUDE)
if(SKBUILD)
  return()
endif()

# Shared, so that it knows where it is installed, and its users need none of its private dependencies.
file(CONFIGURE OUTPUT library.cpp CONTENT "// All of the library's code comes from the engine's archive.\n")
add_library(throng_library SHARED ${PROJECT_BINARY_DIR}/library.cpp)
target_link_libraries(throng_library
  PRIVATE -Wl,--whole-archive $<TARGET_FILE:throng_engine> -Wl,--no-whole-archive throng_engine
  INTERFACE fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(throng_library INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/throng>)
target_compile_features(throng_library INTERFACE cxx_std_20)
set_target_properties(throng_library PROPERTIES OUTPUT_NAME throng EXPORT_NAME throng
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/throng)
install(TARGETS throng_library EXPORT throng-targets)
install(DIRECTORY cpp/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/throng FILES_MATCHING PATTERN *.hpp
  REGEX "/cpp/(cli|python)$" EXCLUDE)
install(EXPORT throng-targets NAMESPACE throng:: DESTINATION ${package_folder})
write_basic_package_version_file(throng-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/throng-config.cmake ${PROJECT_BINARY_DIR}/throng-config-version.cmake
  DESTINATION ${package_folder})

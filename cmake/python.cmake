# The Python package. In a build tree it can be imported from `python/` there.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(throng_python NOMINSIZE NB_SUPPRESS_WARNINGS ${python_sources})
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
target_link_libraries(throng_python PRIVATE throng_engine)
# Other modules in the process may have their own copies of the same inline functions.
target_link_options(throng_python PRIVATE -Wl,--exclude-libs,ALL -Wl,--as-needed)

# A process loads one copy of each CUDA library, and PyTorch needs its own, which are no older than a toolkit
# of the same major version. They are therefore preferred, in case Throng is imported first.
set(wheel_libraries nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib nvidia/cuda_runtime/lib nvidia/cublas/lib)
list(TRANSFORM wheel_libraries PREPEND "${Python_SITEARCH}/" OUTPUT_VARIABLE build_rpath)
list(TRANSFORM wheel_libraries PREPEND "$ORIGIN/../" OUTPUT_VARIABLE install_rpath)
set(package_folder ${PROJECT_BINARY_DIR}/python/throng)
set_target_properties(throng_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package_folder}
  BUILD_RPATH "${build_rpath}" INSTALL_RPATH "${install_rpath}" INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  install(TARGETS throng_python LIBRARY DESTINATION throng)
endif()

file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/throng python/throng/*.py*)
file(MAKE_DIRECTORY ${package_folder})
foreach(file IN LISTS package_files)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/throng/${file} ${package_folder}/${file} SYMBOLIC)
endforeach()

# Another project that uses an installed Throng. check.sh builds it.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

find_package(throng REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE throng::throng)

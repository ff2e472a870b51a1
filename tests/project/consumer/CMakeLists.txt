cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(dynet_lite REQUIRED)
add_executable(consumer consumer.cc)
target_link_libraries(consumer PRIVATE dynet_lite::dynet_lite)

cmake_minimum_required(VERSION 3.18)
project(nmtsmt LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

# Each _NAME.cpp is the extension module _NAME of the package that it lies in.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     nmtsmt/*/_*.cpp nmtsmt/*/*/_*.cpp)

foreach(source IN LISTS sources)
  get_filename_component(module "${source}" NAME_WE)
  get_filename_component(package "${source}" DIRECTORY)
  nanobind_add_module(${module} NOMINSIZE "${source}")
  target_include_directories(${module} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${module} PRIVATE Threads::Threads)
  # No fused multiply-add: scores are then the same on every processor.
  target_compile_options(${module} PRIVATE -Wall -Wextra -ffp-contract=off)
  install(TARGETS ${module} LIBRARY DESTINATION "${package}")
endforeach()

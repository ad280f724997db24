cmake_minimum_required(VERSION 3.18)

file(STRINGS include/spillway/version.h version_line REGEX "define SPW_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(spillway VERSION ${version} LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(SPILLWAY_PROGRAM "Build the spillway program, which has dependencies" ${top_level})
option(SPILLWAY_TESTS "Build the C tests" OFF)
option(SPILLWAY_WERROR "Treat warnings as errors" OFF)
option(SPILLWAY_SANITIZE "Build with ASan and UBSan" OFF)

if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${top_level})
include(GNUInstallDirs)

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options(-Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${SPILLWAY_WERROR}>:-Werror>)
endif()
if(SPILLWAY_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB core_sources CONFIGURE_DEPENDS src/core/*.c)
add_library(spillway_core OBJECT ${core_sources})
target_include_directories(spillway_core PRIVATE include)

add_library(spillway_static STATIC $<TARGET_OBJECTS:spillway_core>)
add_library(spillway_shared SHARED $<TARGET_OBJECTS:spillway_core>)
set_target_properties(spillway_static PROPERTIES OUTPUT_NAME spillway EXPORT_NAME spillway)
set_target_properties(spillway_shared PROPERTIES OUTPUT_NAME spillway EXPORT_NAME shared
                      VERSION ${PROJECT_VERSION} SOVERSION 0)
foreach(library spillway_static spillway_shared)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
add_library(spillway::spillway ALIAS spillway_static)
add_library(spillway::shared ALIAS spillway_shared)

# Bytes in, bytes out: like core, this needs libc alone.
file(GLOB_RECURSE dialect_sources CONFIGURE_DEPENDS src/base/*.c src/dialect/*.c)
add_library(spillway_dialect STATIC EXCLUDE_FROM_ALL ${dialect_sources})
target_include_directories(spillway_dialect PUBLIC src)
target_link_libraries(spillway_dialect PUBLIC spillway_static)

if(SPILLWAY_PROGRAM)
  include(cmake/program.cmake)
endif()
if(SPILLWAY_TESTS)
  add_subdirectory(tests)
endif()

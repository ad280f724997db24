find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Core and the dialects need only libc and zlib, so these also build for other processors.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c sim/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE spillway_dialect PkgConfig::cmocka)
endforeach()

foreach(name classify_lines json_lines)
  add_executable(${name} support/${name}.c)
  target_link_libraries(${name} PRIVATE spillway_dialect)
endforeach()

if(SPILLWAY_PROGRAM)
  add_executable(spillway_failing_malloc $<TARGET_OBJECTS:spillway_cli> support/failing_malloc.c)
  target_link_libraries(spillway_failing_malloc PRIVATE spillway_gateway)
  target_link_options(spillway_failing_malloc PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

  # It is preloaded into the release build, which has no sanitizer.
  add_library(hanging_resolver MODULE support/hanging_resolver.c)
  set_target_properties(hanging_resolver PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "" COMPILE_DEFINITIONS _GNU_SOURCE)

  add_custom_target(fuzzers)
  file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.c)
  foreach(source ${fuzz_targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
    target_include_directories(fuzz_${name} PRIVATE .)
    target_link_libraries(fuzz_${name} PRIVATE spillway_config -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()

# Built here so that the linters see them. pip builds the extension that is used.
add_executable(example_agent EXCLUDE_FROM_ALL ../examples/agent.c)
target_compile_definitions(example_agent PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(example_agent PRIVATE spillway_static)
add_library(released_program OBJECT EXCLUDE_FROM_ALL released/program.c)
target_include_directories(released_program PRIVATE released/include)
if(SPILLWAY_WERROR AND SPILLWAY_PROGRAM)
  pkg_check_modules(python REQUIRED IMPORTED_TARGET python3)
  add_library(python_core OBJECT ../bindings/python/core.c)
  target_link_libraries(python_core PRIVATE spillway_static PkgConfig::python)
endif()

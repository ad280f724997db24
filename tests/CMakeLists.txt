find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Core and the dialects need libc alone, so these also build for other processors.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c sim/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE spillway_dialect PkgConfig::cmocka)
endforeach()

add_executable(classify_lines support/classify_lines.c)
target_link_libraries(classify_lines PRIVATE spillway_dialect)

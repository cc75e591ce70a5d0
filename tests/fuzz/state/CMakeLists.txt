add_library(state_parsers OBJECT)
foreach(source store/array_file.c store/catalog.c store/record.c support/log.c)
  target_sources(state_parsers PRIVATE ${PROJECT_SOURCE_DIR}/daemon/${source})
endforeach()
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
target_link_libraries(state_parsers PUBLIC proto PkgConfig::XXHASH PkgConfig::SYSTEMD)

fuzz_target(state 20000 state_parsers)

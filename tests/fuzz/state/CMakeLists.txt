add_library(state_parsers OBJECT)
foreach(source persist/array_file.c persist/catalog.c persist/record.c core/log.c)
  target_sources(state_parsers PRIVATE ${PROJECT_SOURCE_DIR}/daemon/${source})
endforeach()
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
target_link_libraries(state_parsers PUBLIC proto PkgConfig::XXHASH PkgConfig::SYSTEMD)

fuzz_target(state 20000 state_parsers)

pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)
pkg_check_modules(CONTAINERS REQUIRED IMPORTED_TARGET libarchive hdf5 matio zlib)

add_library(formats STATIC bart.c cells.c element_types.c elements_read.c elements_write.c format.c
                           input.c lines.c npy.c number_text.c picture.c preamble.c raw.c sigmf.c
                           table.c text.c)
target_link_libraries(formats PUBLIC proto PRIVATE PkgConfig::JANSSON PkgConfig::MD PkgConfig::PNG m)

add_library(containers MODULE containers/archives.c containers/containers.c containers/hdf5.c
                              containers/matlab.c containers/matlab_checks.c)
target_link_libraries(containers PRIVATE formats PkgConfig::CONTAINERS)
set_target_properties(containers PROPERTIES PREFIX ""
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cxd)

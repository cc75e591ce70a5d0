pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)

add_library(formats STATIC bart.c cells.c element_types.c elements_read.c elements_write.c format.c
                           gathering.c input.c lines.c marks.c npy.c number_text.c numeral.c
                           picture.c preamble.c raw.c sigmf.c table.c text.c)
target_link_libraries(formats PUBLIC proto PRIVATE PkgConfig::JANSSON PkgConfig::MD PkgConfig::PNG m)

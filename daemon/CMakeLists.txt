pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_executable(cxd ${sources})
target_link_libraries(cxd kernels PkgConfig::LIBUV PkgConfig::INIH PkgConfig::SYSTEMD ${CMAKE_DL_LIBS})

# It links the library's objects, so that the daemon's package needs no other.
add_executable(cxd_check check.c)
target_link_libraries(cxd_check PRIVATE cxclient_objects m)
set_target_properties(cxd_check PROPERTIES OUTPUT_NAME check
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cxd)

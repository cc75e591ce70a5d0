find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# The Python package links the same objects.
add_library(cxclient_objects OBJECT buffers.c connection.c copy.c cuda.c exchange.c export.c fetch.c
                                    jobs.c link.c methods.c region.c reply.c request.c tensor.c)
target_include_directories(cxclient_objects SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
target_link_libraries(cxclient_objects PUBLIC proto Threads::Threads ${CMAKE_DL_LIBS})

add_library(cxclient SHARED fields.c)
target_include_directories(cxclient INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>)
target_link_libraries(cxclient PRIVATE cxclient_objects)
target_link_options(cxclient PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cxclient PROPERTIES VERSION 1.0.0 SOVERSION 1
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

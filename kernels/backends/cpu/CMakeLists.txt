pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
find_library(PTHREADPOOL pthreadpool REQUIRED)
find_library(FFTW fftw3 REQUIRED)
find_library(FFTW_SINGLE fftw3f REQUIRED)

target_link_libraries(kernels PRIVATE PkgConfig::LIBUV ${PTHREADPOOL} ${FFTW} ${FFTW_SINGLE})

# Below -O3, GCC leaves loops of unknown length unvectorised.
if(NOT CXD_SANITIZE)
  set_source_files_properties(cells.c evaluate.c loops.c runs.c sort.c streaming.c streaming_map.c
                              vector_math.c batch/batch.c batch/small_scatter.c
                              TARGET_DIRECTORY kernels
                              PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

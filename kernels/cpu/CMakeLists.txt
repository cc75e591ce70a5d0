pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
find_library(PTHREADPOOL pthreadpool REQUIRED)
find_library(FFTW fftw3 REQUIRED)
find_library(FFTW_SINGLE fftw3f REQUIRED)

target_sources(kernels PRIVATE backend.c cells.c claim.c crew.c evaluate.c fold.c loops.c map.c
                               memory.c owned.c rows.c run.c sort.c table.c)
target_sources(kernels PRIVATE fftw.c reduce.c scan.c search.c transform.c)
target_sources(kernels PRIVATE runs.c streaming.c strips.c vector_math.c)
target_link_libraries(kernels PRIVATE PkgConfig::LIBUV ${PTHREADPOOL} ${FFTW} ${FFTW_SINGLE})

# Below -O3, GCC leaves loops of unknown length unvectorised.
if(NOT CXD_SANITIZE)
  set_source_files_properties(cells.c evaluate.c loops.c runs.c sort.c streaming.c strips.c
                              vector_math.c TARGET_DIRECTORY kernels
                              PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

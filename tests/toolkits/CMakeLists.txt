# The modules on the compilers that scripts/toolkits.sh has installed, each in build/tests/NAME.
add_custom_target(toolkits)
file(GLOB notes CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/toolkits/*/installed)
foreach(note ${notes})
  cmake_path(GET note PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  set(run_path $ORIGIN/../../toolkits/${name}/lib)
  if(name MATCHES ^nvrtc AND TARGET cuda_objects)
    # It comes before the toolkit's own, which the linker then drops.
    file(GLOB libraries ${folder}/lib/libnvrtc.so.*)
    set(vendor cuda)
    set(probe nvrtc-probe)
    gpu_module(${name}_module tests/${name}/cuda.so "${run_path};${CUDAToolkit_LIBRARY_DIR}"
               $<TARGET_OBJECTS:cuda_compiling> ${libraries} cuda_objects CUDA::cuda_driver CUDA::cufft)
  elseif(name MATCHES ^rocm AND TARGET hip_objects)
    file(GLOB libraries ${folder}/lib/libhiprtc.so.? ${folder}/lib/libamd_comgr.so.?)
    set(vendor hip)
    set(probe hiprtc-probe)
  else()
    continue()
  endif()
  set(compiling $<TARGET_OBJECTS:${vendor}_compiling> ${libraries} ${vendor}_headers gpu_common)
  gpu_module(${name}_compiler tests/${name}/${vendor}-compiler.so ${run_path} ${compiling})
  target_sources(${name}_compiler PRIVATE $<TARGET_OBJECTS:${vendor}_inspecting>)
  gpu_probe(${name}_probe tests/${name}/${probe} ${run_path} ${compiling})
  set_target_properties(${name}_probe PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  file(GLOB loader ${folder}/lib/ld-linux*) # which comes with a later C library
  if(loader)
    set_target_properties(${name}_probe PROPERTIES SUFFIX .real)
    target_link_options(${name}_probe PRIVATE LINKER:--allow-shlib-undefined)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/tests/${name}/${probe}
         CONTENT "#!/bin/sh\nexec '${loader}' --library-path '${folder}/lib' \"$0.real\" \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
  add_dependencies(toolkits ${name}_compiler ${name}_probe)
endforeach()

# The CUDA module that takes any later GPU for an sm_80.
if(TARGET cuda_objects)
  gpu_module(sm_80_module tests/sm_80/cuda.so ${CUDAToolkit_LIBRARY_DIR}
             cuda_objects CUDA::cuda_driver CUDA::cufft)
  target_sources(sm_80_module PRIVATE sm_80.c)
  foreach(call cuDeviceGetAttribute nvrtcGetCUBINSize nvrtcGetCUBIN)
    target_link_options(sm_80_module PRIVATE LINKER:--wrap=${call})
  endforeach()
  link_modules(tests/sm_80 lib/cxd/cuda-compiler.so lib/cxd/nvrtc-probe)
endif()

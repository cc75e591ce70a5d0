# The GPU modules over an emulated driver, so that their kernels run on a machine with no GPU.
find_program(HOST_CXX_COMPILER NAMES g++ c++)
if(NOT TARGET cuda_objects OR NOT HOST_CXX_COMPILER)
  return()
endif()

# The sanitizers cannot follow a change of stack.
set_source_files_properties(threads.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
foreach(lanes 32 64)
  add_library(emulator_${lanes} OBJECT EXCLUDE_FROM_ALL driver.c host_compiler.c streams.c threads.c)
  target_link_libraries(emulator_${lanes} PUBLIC cuda_headers ${CMAKE_DL_LIBS})
  target_compile_definitions(emulator_${lanes} PUBLIC EMULATED_LANES=${lanes}
                             PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}"
                                     HOST_CXX_COMPILER="${HOST_CXX_COMPILER}")
endforeach()
set_target_properties(emulator_64 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(wrapped_nvrtc OBJECT nvrtc.c)
target_link_libraries(wrapped_nvrtc PUBLIC cuda_headers)
foreach(call CreateProgram GetCUBINSize GetCUBIN GetPTXSize GetPTX)
  target_link_options(wrapped_nvrtc INTERFACE LINKER:--wrap=nvrtc${call})
endforeach()

gpu_module(emulated_module tests/emulated/cuda.so ${CUDAToolkit_LIBRARY_DIR}
           cuda_objects emulator_32 wrapped_nvrtc ${FFTW} ${FFTW_SINGLE})
target_sources(emulated_module PRIVATE cublas.c cufft.c)
set_source_files_properties(cublas.c PROPERTIES COMPILE_OPTIONS -fvisibility=default)
target_link_options(emulated_module PRIVATE LINKER:--wrap=dlopen)
link_modules(tests/emulated lib/cxd/cuda-compiler.so lib/cxd/nvrtc-probe)

if(TARGET hip_objects)
  # ROCm's own libraries supply what is never called, so its names must mean ours.
  gpu_module(emulated_amd tests/emulated/hip.so "${CUDAToolkit_LIBRARY_DIR}"
             hip_objects hip_compiling hip_fft emulator_64
             ${HIP_LIBRARY} ${HIPRTC_LIBRARY} ${COMGR_LIBRARY})
  target_sources(emulated_amd PRIVATE amd.c runtime.c)
  target_link_options(emulated_amd PRIVATE LINKER:-Bsymbolic)
  link_modules(tests/emulated lib/cxd/hip-compiler.so lib/cxd/hiprtc-probe)
endif()

if(TARGET hip_nvidia_objects)
  gpu_module(emulated_hip_nvidia tests/emulated_hip_nvidia/hip.so ${CUDAToolkit_LIBRARY_DIR}
             hip_nvidia_objects hip_nvidia_fft emulator_32 wrapped_nvrtc CUDA::cudart)
  target_sources(emulated_hip_nvidia PRIVATE runtime.c)
  target_link_options(emulated_hip_nvidia PRIVATE LINKER:-Bsymbolic)
  set_target_properties(emulated_hip_nvidia PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                                                       EXCLUDE_FROM_ALL ON)
  link_modules(tests/emulated_hip_nvidia tests/emulated/cuda.so lib/cxd/cuda-compiler.so
               lib/cxd/nvrtc-probe)
endif()

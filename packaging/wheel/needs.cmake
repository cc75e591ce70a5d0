# Stops pip's build, before CMake's own search does, with the command that installs what it lacks.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'))"
                OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/needs.sh ${wheel_parts} ${headers}
                OUTPUT_VARIABLE command RESULT_VARIABLE lacks)
if(lacks)
  message(FATAL_ERROR "The build lacks some packages. On Debian and Ubuntu, run:\n ${command}"
                      "With CXD_CLIENT_ONLY=1, pip builds only the client, which needs fewer.")
endif()

# Fails if the libraries behind the gate call anything that reaches a socket, a process or a clock.
# Run as: cmake -DNM=nm -DLIBRARIES=a.a,b.a -P offline_symbols.cmake
cmake_minimum_required(VERSION 3.25)

set(forbidden socket connect bind getaddrinfo "curl_.*" fork vfork clone syscall "exec[lv].*"
  "posix_spawnp?" system popen kill dlopen getenv time gettimeofday clock clock_gettime
  "std::chrono::.*::now\\(\\)" "qualify::(client|host|kernels|runner)::.*")
list(JOIN forbidden "|" forbidden)

string(REPLACE "," ";" LIBRARIES "${LIBRARIES}")
foreach(library IN LISTS LIBRARIES)
  execute_process(COMMAND ${NM} --undefined-only --demangle --format=just-symbols ${library}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[][;]" "" symbols "${symbols}")
  string(REPLACE "\n" ";" symbols "${symbols}")
  list(FILTER symbols INCLUDE REGEX "^(${forbidden})$")
  if(symbols)
    list(REMOVE_DUPLICATES symbols)
    message(SEND_ERROR "${library} reaches outside: ${symbols}")
  endif()
endforeach()

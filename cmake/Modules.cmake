# Settings for all of the project's own C++. Contraction is off because a decision must come out as
# the same bytes on machines with and without fused multiply-add.
add_library(qualify_settings INTERFACE)
target_include_directories(qualify_settings INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(qualify_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
  -Wno-sign-conversion -ffp-contract=off)

# qualify_module(NAME [FOLDERS folder...] [USES module...] [LIBRARIES target...])
# Makes the static library qualify::NAME from the sources in the folders, by default NAME. Private
# headers are included by their paths in the first.
function(qualify_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;USES;LIBRARIES")
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS ${name})
  endif()
  list(GET arg_FOLDERS 0 home)
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_library(qualify_${name} STATIC ${sources})
  add_library(qualify::${name} ALIAS qualify_${name})
  list(TRANSFORM arg_USES PREPEND qualify::)
  target_include_directories(qualify_${name} PRIVATE ${home})
  target_link_libraries(qualify_${name} PUBLIC qualify_settings ${arg_USES} ${arg_LIBRARIES})
endfunction()

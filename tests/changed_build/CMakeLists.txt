# qualify-changed is qualify as a later release might be: these edits are made to copies of its kinds.
# tests/blackbox/test_changed_build.py opens today's bundles and the kept ones with it.
function(change_kind kind from to)
  set(source ${PROJECT_SOURCE_DIR}/src/steps/kinds/${kind}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  if(NOT DEFINED text_of_${kind})
    file(READ ${source} text_of_${kind})
  endif()
  string(REPLACE "${from}" "${to}" text "${text_of_${kind}}")
  if(text STREQUAL text_of_${kind})
    message(FATAL_ERROR "${source} no longer has '${from}': make a like edit in ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  set(text_of_${kind} "${text}" PARENT_SCOPE)
endfunction()

# A changed prompt, an added request, a stricter grader, a looser one, a moved default, a renamed key.
change_kind(preflight "Write a JSON object with" "Write a JSON object, with")
change_kind(fidelity "co_await incumbent.run();" [[co_await incumbent.run();
  Attempt added{"added"};
  const protocol::ChatRequest request = conversation({"Say hello."});
  co_await chat(session, added, request);]])
change_kind(recall "co_await talk.ask(1, 1);" [[co_await talk.ask(1, 1);
  probe.attempt.fail("stricter", "this is no longer good enough");]])
change_kind(replay "} else if (*row.route != packet.expected) {" "} else if (row.route->empty()) {")
change_kind(replay [["Attempts at each packet.", "1"]] [["Attempts at each packet.", "2"]])
change_kind(context [["positions"]] [["places"]])

# Included from one file, so that the headers are compiled once.
set(all "")
foreach(kind preflight fidelity recall replay context)
  file(GENERATE OUTPUT ${kind}.inc CONTENT "${text_of_${kind}}")
  string(APPEND all "#include \"${kind}.inc\"\n")
endforeach()
file(GENERATE OUTPUT kinds.cc CONTENT "${all}")

add_executable(qualify-changed ${CMAKE_CURRENT_BINARY_DIR}/kinds.cc)
target_include_directories(qualify-changed PRIVATE ${PROJECT_SOURCE_DIR}/src/steps)
target_compile_options(qualify-changed PRIVATE -O0)
# The first definition of each kind wins, which is the copy's.
target_link_options(qualify-changed PRIVATE LINKER:--allow-multiple-definition)
target_link_libraries(qualify-changed PRIVATE qualify_cli)
set_target_properties(qualify-changed PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD OFF)

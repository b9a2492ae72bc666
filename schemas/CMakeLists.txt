set(CAPNPC_SRC_PREFIX ${PROJECT_SOURCE_DIR})
set(CAPNPC_OUTPUT_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${CAPNPC_OUTPUT_DIR})

function(tidewater_schemas name)
  capnp_generate_cpp(sources headers ${ARGN})
  add_library(tw_${name} STATIC ${sources})
  target_include_directories(tw_${name} SYSTEM PUBLIC ${CAPNPC_OUTPUT_DIR})
  target_link_libraries(tw_${name} PUBLIC CapnProto::capnp)
  target_compile_options(tw_${name} PUBLIC "SHELL:-include ${PROJECT_SOURCE_DIR}/tools/cmake/kj_clang_compat.h")
endfunction()

tidewater_schemas(wire_schema sample.capnp)
tidewater_schemas(history_schema cluster.capnp settings.capnp storage.capnp tick.capnp decision.capnp forecast.capnp
                  checkpoint.capnp)

if(DYNET_LITE_EXAMPLES)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  foreach(case Xor FashionMnist IdxFiles CommandLine Vae LanguageModel Tagger TreeLstm ClassicControl
               SoftActorCritic Transformer Pinn BayesianRegression DifferentiableSimulator
               ShipPolicy)
    add_test(NAME examples.${case}
             COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/run_examples.py ${case})
    set_tests_properties(examples.${case} PROPERTIES ENVIRONMENT EXAMPLES=$<TARGET_FILE_DIR:xor>)
  endforeach()
endif()

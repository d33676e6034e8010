// Runs an export through LoadSavedModel, the loader inside TF Serving.
// Usage: load EXPORT OUT SEED...   Each output goes to OUT/<name>.tensor as a TensorProto.

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/core/framework/tensor.pb.h"

namespace tf = tensorflow;

int main(int count, char** arguments) {
  tf::SavedModelBundle bundle;
  auto status = tf::LoadSavedModel({}, {}, arguments[1], {"serve"}, &bundle);
  if (!status.ok()) {
    std::cerr << status.message() << "\n";
    return 1;
  }
  tf::Tensor seeds(tf::DT_INT64, {count - 3});
  for (int i = 3; i < count; ++i) seeds.flat<int64_t>()(i - 3) = std::stoll(arguments[i]);

  const auto& signature = bundle.GetSignatures().at("serving_default");
  for (const auto& [name, output] : signature.outputs()) {
    std::vector<tf::Tensor> values;
    status = bundle.session->Run(
        {{signature.inputs().at("seeds").name(), seeds}}, {output.name()}, {}, &values);
    if (!status.ok()) {
      std::cerr << status.message() << "\n";
      return 1;
    }
    tf::TensorProto tensor;
    values[0].AsProtoField(&tensor);
    std::ofstream(std::string(arguments[2]) + "/" + name + ".tensor", std::ios::binary)
        << tensor.SerializeAsString();
  }
}

// How long a GPU takes over a kernel: its arithmetic or its memory traffic, whichever is longer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "models/analytic/link_model.hpp"
#include "models/workloads/transformers/transformer.hpp"

namespace fabricsim {

// Computation, by what limits it.
struct Work {
  Seconds matrices = 0;
  Seconds memory = 0;
  Seconds launches = 0;

  Seconds seconds() const { return matrices + memory + launches; }

  Work operator+(const Work& more) const {
    return {matrices + more.matrices, memory + more.memory, launches + more.launches};
  }

  Work operator*(double times) const {
    return {matrices * times, memory * times, launches * times};
  }

  void operator+=(const Work& more) { *this = *this + more; }
};

class Roofline {
 public:
  enum class Precision : std::uint8_t { kBf16, kFp8 };

  // For kernels that are replayed from CUDA graphs, and so do not wait for the CPU.
  static Roofline with_graphs() {
    Roofline roofline;
    roofline.kernel_time_ = 5_us;
    return roofline;
  }

  void declare(const Parameters& parameters);

  // Call this before the rest. `prefix` is that of the job's keys. Throws a SettingError.
  void use(const GpuModel& gpu, const std::string& prefix);

  bool is_fp8() const { return precision_ == Precision::kFp8; }

  // In FLOP/s, at the job's precision.
  double peak() const { return peak_at(precision_); }

  double weight_size(const Transformer& model) const {
    return is_fp8() ? 1 : model.value_size.real();
  }

  // `rows` tokens through each of `count` matrices, whose values have `weight_size` bytes.
  Work product(double rows, Matrix matrix, double weight_size, double count = 1) const;

  // Adds what those tokens contribute to the matrices' gradients.
  Work weight_gradient(double rows, Matrix matrix, Bytes gradient_size, double count = 1) const {
    return multiply(rows, matrix, 2 * gradient_size.real(), count, precision_);
  }

  // A product with a matrix that stays in 16 bits.
  Work exact_product(double rows, Matrix matrix) const;

  // A fused attention kernel, which reads `cached` bytes.
  Work attention(double flops, double cached = 0) const;

  // That kernel works the scores out again in its backward pass.
  double attention_backward() const { return efficiency_ ? 2 : 2.5; }

  // Norms, activations and the like, which read and write so many bytes.
  Work elementwise(double bytes, double kernels) const;

  Seconds read_time_per_byte() const { return per_byte(gpu_.memory_bandwidth); }

 private:
  double peak_at(Precision precision) const;
  Work multiply(double rows, Matrix matrix, double weight_size, double count,
                Precision precision) const;
  Work bounded(double flops, double best_rate, double bytes) const;

  Precision precision_ = Precision::kBf16;
  std::optional<double> teraflops_;
  std::optional<double> efficiency_;
  // Fitted to published training runs; see docs/validation.md.
  double matmul_efficiency_ = 0.79;
  double memory_efficiency_ = 0.4;
  Time kernel_time_ = 30_us;
  GpuModel gpu_{};
};

}  // namespace fabricsim

#pragma once

// Tells whether errors that lean come from one constant that was rounded to 16 bits.
//
// A sound kernel that computes `x * 0.3` or `x + 1.1` in bf16 rounds the constant first, which moves all the
// elements one way. Each cause of a lean has its own pattern. Counted in steps of the type, a factor's errors
// grow with the mantissa, an offset's halve from one power of two to the next, and those of a cast that
// truncates are the same everywhere. So each pattern is fitted to the errors by least squares.

#include <array>
#include <cstdint>

#include "tensor/dtype.h"

namespace flowverify::compare {

class RoundedConstant {
 public:
  explicit RoundedConstant(DType type) : type_(type) {}

  // Both are values of the type, and `want` is not 0.
  void add(double got, double want);

  // Whether a factor or an offset fits about as well as a cast, and is no larger than its rounding could be.
  bool explains_errors(int64_t rows, double magnitude) const;

 private:
  // The best fit of errors as a multiple of a pattern.
  class Fit {
   public:
    void add(double error, double pattern) {
      products_ += error * pattern;
      squares_ += pattern * pattern;
    }
    double squares() const { return squares_; }
    double multiple() const { return products_ / squares_; }
    double explained() const { return products_ * multiple(); }  // of the sum of the errors' squares

   private:
    double products_ = 0;
    double squares_ = 0;
  };

  // The pattern of a cast, which is 1 or -1.
  class Cast {
   public:
    void add(double error, double pattern, double mantissa);
    double explained() const { return whole_.explained(); }
    double variance() const;  // of what it leaves unexplained

   private:
    Fit whole_;
    std::array<Fit, 128> by_mantissa_;
  };

  DType type_;
  Fit factor_;
  Fit offset_;
  Cast toward_zero_;
  Cast up_or_down_;
};

}  // namespace flowverify::compare
